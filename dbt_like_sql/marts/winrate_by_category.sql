-- One row per judge, model, opponent, axis and category.
SELECT * EXCLUDE (breakdown, variant)
FROM intermediate.winrates
WHERE breakdown = 'category'
ORDER BY judge, modality, model, opponent, axis, category
