-- Raters who failed their checks and still count. `exclude_raters` in study.toml leaves one out.
-- warns: raters
SELECT judge, rater, fault
FROM main.raters
WHERE fault IS NOT NULL AND NOT is_excluded
