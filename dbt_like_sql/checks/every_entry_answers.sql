-- Entries that have given no usable answer at all.
-- warns: unanswered
SELECT entry, cause, detail
FROM main.unanswered
