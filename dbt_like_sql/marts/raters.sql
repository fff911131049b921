-- One row per person and judge: their attention checks, and their leaning to the first reply.
WITH votes AS (
    SELECT
        judge, modality, rater, is_excluded, control,
        avg(first_score) AS first_score,
        avg(CASE expected WHEN '1' THEN first_score WHEN '2' THEN 1 - first_score END)
            FILTER (list_contains(string_split(coalesce(axis_detects, ''), ' '), control)) AS attention
    FROM staging.verdict_rows
    WHERE is_people AND rater IS NOT NULL AND first_score IS NOT NULL
    GROUP BY judge, modality, rater, is_excluded, control, sample_id, variant, first_model, second_model
),
people AS (
    SELECT
        judge, modality, rater, is_excluded,
        count(*) FILTER (control IS NULL) AS n_votes,
        count(attention) AS n_checks,
        count(*) FILTER (attention > 0.5) AS n_checks_passed,
        rate(first_score * (control IS NULL)::INTEGER, (control IS NULL)::INTEGER) AS first_rate,
        rate_low(first_score * (control IS NULL)::INTEGER, (control IS NULL)::INTEGER) AS first_rate_low,
        rate_high(first_score * (control IS NULL)::INTEGER, (control IS NULL)::INTEGER) AS first_rate_high,
        false AS is_unvaried
    FROM votes
    GROUP BY judge, modality, rater, is_excluded
    UNION ALL
    SELECT
        judge, modality, rater, is_excluded, count(*) FILTER (NOT is_check), count(*) FILTER (is_check),
        count(*) FILTER (is_check AND is_passed), NULL, NULL, NULL,
        count(*) >= 20 AND count(DISTINCT answer) FILTER (NOT is_check) = 1
    FROM intermediate.single_votes
    GROUP BY judge, modality, rater, is_excluded
),
shared AS (
    SELECT judge, modality, axis, rater
    FROM intermediate.ratings
    QUALIFY count(*) OVER (PARTITION BY judge, modality, axis, sample_id, variant, model, opponent) > 1
),
agreeing AS (
    SELECT DISTINCT judge, modality, rater, true AS agrees
    FROM shared
    JOIN main.rater_agreement USING (judge, modality, axis)
    WHERE raters_agree(n_units, alpha, agreement)
    GROUP BY judge, modality, axis, rater
    HAVING count(*) >= 10
)
SELECT
    judge, modality, rater, alias, n_votes, n_checks, n_checks_passed,
    first_rate, first_rate_low, first_rate_high,
    CASE
        -- Anyone may miss one.
        WHEN n_checks - n_checks_passed >= greatest(2, n_checks / 2)
            THEN format('missed {} of {} attention checks', n_checks - n_checks_passed, n_checks)
        WHEN first_rate_low > 0.65 THEN 'nearly always chose the first reply'
        WHEN first_rate_high < 0.35 THEN 'nearly always chose the second reply'
        WHEN is_unvaried AND n_checks_passed < n_checks THEN 'gave one answer throughout'
    END AS fault,
    is_excluded,
    fault IS NULL AND (n_checks_passed >= 2 OR coalesce(agrees, false)) AS is_checked
FROM people
LEFT JOIN agreeing USING (judge, modality, rater)
JOIN intermediate.rater_aliases USING (rater)
ORDER BY judge, modality, length(alias), alias
