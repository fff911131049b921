-- One row, with what the tables and the report need of the study itself.
SELECT * EXCLUDE (data_dir) FROM raw.settings
