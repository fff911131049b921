-- One row per unit that has a score, in one orientation.
SELECT
    judge, modality, axis, model, opponent, sample_id, variant, score, n_verdicts, verdict_total,
    score_as_first, score_as_second, model_length, opponent_length,
    abs(score_as_first - score_as_second) < 1e-9 AS is_consistent
FROM intermediate.units
WHERE model < opponent AND score IS NOT NULL
ORDER BY judge, modality, axis, model, opponent, sample_id, variant
