-- One row per judge call and axis: the study's own verdicts, votes and imports, scored alike.
WITH imported AS (
    SELECT
        -- An imported judge must never be pooled with a configured one of the same name.
        CASE WHEN judge IN (SELECT judge FROM raw.judges) THEN judge || ' (imported)' ELSE judge END
            AS judge,
        modality, sample_id, variant, category, axis, rater, first_model, second_model,
        verdict, p_first, first_length, second_length,
        -- Only an export of `verdicts` has a status, and it then says all of these itself.
        coalesce(status, CASE WHEN verdict IS NULL AND p_first IS NULL THEN 'failed' ELSE 'ok' END)
            AS status,
        CASE
            WHEN status IS NOT NULL THEN cause
            WHEN verdict IS NULL AND p_first IS NULL THEN 'imported_empty'
        END AS cause,
        coalesce(control, CASE WHEN first_model = second_model THEN 'self' END) AS control,
        coalesce(expected, CASE WHEN first_model = second_model THEN 'tie' END) AS expected,
        detail, reason, raw_reply, axis_detects, via_transcript AS was_via_transcript,
        coalesce(repeat, 1) AS repeat, call_key, look_alpha, 'imported' AS source
    FROM raw.imported_verdicts
),

detected AS (
    SELECT judge, axis, string_agg(control, ' ' ORDER BY control) AS axis_detects
    FROM raw.axis_controls
    GROUP BY judge, axis
),

combined AS (
    SELECT * FROM raw.verdicts LEFT JOIN detected USING (judge, axis)
    UNION ALL BY NAME
    SELECT * FROM raw.votes LEFT JOIN detected USING (judge, axis)
    UNION ALL BY NAME
    SELECT * FROM imported
)

SELECT
    *,
    coalesce(p_first, score_of(verdict)) AS first_score,
    source = 'people' OR (source = 'imported' AND regexp_matches(judge, '^people($|-| \(imported)'))
        AS is_people,
    is_people AND coalesce(rater IN (FROM raw.excluded_raters), false) AS is_excluded
FROM combined
