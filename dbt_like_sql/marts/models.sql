-- One row per model in the study.
SELECT model, description, inputs, outputs, is_cascade
FROM raw.models
ORDER BY model
