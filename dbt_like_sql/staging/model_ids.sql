-- One row per model and judge of study.toml. Entries of one model have the same id.
SELECT role, name, model_id FROM raw.model_ids
