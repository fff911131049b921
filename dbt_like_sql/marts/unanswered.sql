-- One row per entry of study.toml that has been tried and has given no usable answer at all.
SELECT entry, cause, detail
FROM raw.unanswered
ORDER BY entry
