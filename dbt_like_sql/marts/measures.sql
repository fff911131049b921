-- One row per stimulus or reply, and number that a measure gives for it.
SELECT sample_id, task, variant, model, measure, value, repeat, function, version
FROM raw.measures
WHERE curve IS NULL
ORDER BY function, measure, model NULLS FIRST, task, variant, sample_id, repeat
