-- One row per judge and modality that has a verdict or is due to give one.
WITH seen AS (
    SELECT judge, modality, bool_or(was_via_transcript) AS via_transcript
    FROM staging.verdict_rows
    GROUP BY judge, modality
    UNION
    SELECT judge, modality, NULL FROM raw.variant_verdicts
)

SELECT
    seen.judge,
    seen.modality,
    coalesce(configured.description, 'imported verdicts') AS description,
    coalesce(configured.via_transcript, seen.via_transcript, false) AS via_transcript
FROM seen
LEFT JOIN raw.judges AS configured USING (judge)
ORDER BY judge, modality
