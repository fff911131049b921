-- One row per oriented pair of a judge that may stop early.
SELECT
    judge, modality, first_model AS model, second_model AS opponent,
    min(look_alpha) AS look_alpha, bool_or(status = 'skipped') AS stopped_early
FROM main.verdicts
WHERE look_alpha IS NOT NULL
GROUP BY judge, modality, first_model, second_model
