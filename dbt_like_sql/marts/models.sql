-- One row per model in the study.
SELECT model, description, inputs, outputs, is_cascade, is_baseline, is_fitted, via_transcript, is_people
FROM raw.models
ORDER BY model
