-- One row per judge and modality that has a verdict or is due to give one.
WITH seen AS (SELECT DISTINCT judge, modality FROM staging.verdict_rows)

SELECT
    seen.judge,
    seen.modality,
    coalesce(configured.description, 'imported verdicts') AS description,
    coalesce(configured.via_transcript, false) AS via_transcript
FROM seen
LEFT JOIN raw.judges AS configured USING (judge)
ORDER BY judge, modality
