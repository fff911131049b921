-- One row per rater, with the pseudonym that stands in all that leaves the study. A rater who has
-- one already, as in an export, keeps its place.
WITH names AS (SELECT DISTINCT rater FROM staging.verdict_rows WHERE rater IS NOT NULL)
SELECT
    rater,
    'P' || row_number() OVER (
        ORDER BY try_cast(regexp_extract(rater, '^P(\d+)$', 1) AS BIGINT) NULLS LAST, md5(rater)
    ) AS alias
FROM names
