-- One row per entry of study.toml and what answered for it: a served name, a commit or a fingerprint.
SELECT entry, model, served_model
FROM raw.served_models
ORDER BY entry, served_model
