-- Stimuli that could not be made, or hold characters that the font lacks.
-- warns: artifacts
SELECT sample_id, task, variant, cause, missing_glyphs
FROM main.artifacts
WHERE status = 'failed' OR missing_glyphs IS NOT NULL
