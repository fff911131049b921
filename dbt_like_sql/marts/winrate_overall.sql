-- One row per judge, model, opponent and axis, over all variants and categories.
SELECT * EXCLUDE (breakdown, attribute, value)
FROM intermediate.winrates
WHERE breakdown = 'overall'
ORDER BY judge, modality, model, opponent, axis
