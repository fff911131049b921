-- One row per vote of a person who is not left out, scored for the alphabetically first model.
SELECT
    judge, modality, axis, coalesce(cluster, sample_id) AS cluster, rater,
    concat_ws(' ', sample_id, variant) AS unit,
    least(first_model, second_model) AS model, greatest(first_model, second_model) AS opponent,
    first_model < second_model AS is_first,
    if(is_first, first_score, 1 - first_score) AS score,
    coalesce(is_checked, false) AS is_checked, fault IS NOT NULL AS is_at_fault
FROM staging.verdict_rows
LEFT JOIN staging.clusters USING (sample_id)
LEFT JOIN main.raters USING (judge, modality, rater)
WHERE is_people AND NOT verdict_rows.is_excluded AND control IS NULL AND first_score IS NOT NULL
ORDER BY judge, modality, axis, model, opponent, unit, rater, is_first, score
