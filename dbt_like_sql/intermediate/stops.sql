-- One row per oriented pair that may stop early: of two models, or of a subject's two variants.
SELECT judge, modality, '' AS subject, model, opponent, look_alpha, stopped_early
FROM intermediate.looks
UNION
SELECT judge, modality, model, variant, opponent_variant, look_alpha, stopped_early
FROM main.winrate_between_variants
WHERE look_alpha IS NOT NULL
