-- One row per model in the study.
SELECT model, description, inputs, outputs, is_cascade, is_baseline
FROM raw.models
ORDER BY model
