-- One row per reply, judge and axis: the study's own scores, people's and imported ones.
WITH combined AS (
    SELECT *, 'study' AS source FROM raw.scores
    UNION ALL BY NAME
    SELECT *, 'people' AS source FROM raw.score_votes
    UNION ALL BY NAME
    SELECT
        * REPLACE (
            -- An imported judge must never be pooled with another of the same name.
            CASE
                WHEN judge IN (SELECT judge FROM raw.judges) THEN judge || ' (imported)'
                WHEN judge IN (SELECT judge FROM staging.verdict_rows) THEN judge || ' (scores)'
                ELSE judge
            END AS judge
        ),
        if(score IS NULL, 'failed', 'ok') AS status, if(score IS NULL, 'imported_empty', NULL) AS cause,
        'imported' AS source
    FROM raw.imported_scores
)
SELECT
    *,
    source = 'people' OR (source = 'imported' AND regexp_matches(judge, '^people($|-| \()')) AS is_people,
    is_people AND coalesce(rater IN (FROM raw.excluded_raters), false) AS is_excluded
FROM combined
