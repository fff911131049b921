-- One row per dialogue in the study, with the pool's further columns.
SELECT *
FROM staging.dialogues
JOIN raw.sample_attributes USING (sample_id)
ORDER BY sample_id
