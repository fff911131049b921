-- One row per dialogue, without the pool's further columns, whose names may be any table's.
SELECT
    sample_id, category, situation, dialogue, reply, n_turns, holds_own_label, gold_labels,
    recording_file
FROM raw.samples
