-- One row per judge, model, opponent, axis, and value of each column in `group_by`.
SELECT * EXCLUDE (breakdown)
FROM intermediate.winrates
WHERE breakdown = 'group'
ORDER BY judge, modality, model, opponent, axis, attribute, value
