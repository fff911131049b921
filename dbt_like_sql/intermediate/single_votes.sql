-- One row per item that a person scored or labelled. `is_passed` is for an attention check.
SELECT
    judge, modality, rater, is_excluded, control IS NOT NULL AS is_check,
    coalesce(avg(score) FILTER (kind IS NOT NULL) <= 2, false) AS is_passed,
    string_agg(score::TEXT, ' ' ORDER BY axis) AS answer
FROM staging.score_rows
LEFT JOIN (SELECT judge, axis, control AS kind, control FROM raw.axis_controls) AS detected
    USING (judge, axis, control)
WHERE is_people AND rater IS NOT NULL AND score IS NOT NULL
GROUP BY judge, modality, rater, is_excluded, score_rows.control, model, sample_id, variant, repeat
UNION ALL
SELECT
    'people-label', modality, rater, rater IN (FROM raw.excluded_raters), is_passed IS NOT NULL,
    coalesce(is_passed, false), answer
FROM raw.label_votes
