-- Stimuli whose tones cannot be told apart. Findings on those tones are withheld.
-- warns: tone_checks
SELECT task, variant, n_sets, accuracy, chance
FROM main.tone_checks
WHERE model = '(stimuli)' AND NOT is_separable
