-- One row, with what the tables and the report need of the study itself.
SELECT audio_situation, n_categories, n_dialogues, n_calls_left, match_loudness FROM raw.settings
