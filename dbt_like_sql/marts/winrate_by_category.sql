-- One row per judge, model, opponent, axis and category.
SELECT * EXCLUDE (breakdown, attribute) RENAME (value AS category)
FROM intermediate.winrates
WHERE breakdown = 'category'
ORDER BY judge, modality, model, opponent, axis, category
