-- One row per comparison whose interval still includes 0.5.
SELECT
    judge, modality, model, opponent, axis, winrate, n_samples,
    more_dialogues(winrate, coalesce(se, 0), n_samples) AS more_dialogues
FROM main.winrate_overall
WHERE ci_low <= 0.5 AND 0.5 <= ci_high
ORDER BY judge, modality, model, opponent, axis
