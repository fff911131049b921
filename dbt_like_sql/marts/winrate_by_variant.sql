-- One row per judge, model, opponent, axis and variant.
SELECT * EXCLUDE (breakdown, attribute) RENAME (value AS variant)
FROM intermediate.winrates
WHERE breakdown = 'variant'
ORDER BY judge, modality, model, opponent, axis, variant
