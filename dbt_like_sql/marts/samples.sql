-- One row per dialogue in the study.
SELECT sample_id, category, situation, dialogue, reply, n_turns, holds_own_label
FROM raw.samples
ORDER BY sample_id
