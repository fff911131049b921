-- One row per unit that has a score, in one orientation.
SELECT
    judge, modality, axis, model, opponent, sample_id, cluster, variant, score, n_verdicts,
    verdict_total, model_length, opponent_length
FROM intermediate.units
WHERE model < opponent AND score IS NOT NULL
ORDER BY judge, modality, axis, model, opponent, sample_id, variant
