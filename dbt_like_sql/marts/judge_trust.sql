-- One row per judge and axis. People stand by their raters' checks and their agreement.
WITH checks AS (
    SELECT
        *,
        CASE
            WHEN result = 'untested' THEN format('{} ({} of 10 units)', "check", n_units)
            WHEN ceiling < 1 THEN format(
                '{} {:.2f} (needs {:.2f} to {:.2f}, n={})', "check", rate, floor, ceiling, n_units
            )
            ELSE format('{} {:.2f} (needs {:.2f}, n={})', "check", rate, floor, n_units)
        END || if(checked_axis = axis, '', ' on ' || checked_axis) AS evidence
    FROM intermediate.bearing_checks
    WHERE result <> 'untested' OR is_required
    -- Where a check came out alike on several axes, one stands for them.
    QUALIFY row_number() OVER (
        PARTITION BY judge, modality, axis, "check", result
        ORDER BY checked_axis <> axis, checked_axis <> 'overall', checked_axis, rate
    ) = 1
),
by_result AS (
    SELECT judge, modality, axis, result, string_agg(evidence, '; ' ORDER BY "check") AS evidence
    FROM checks
    GROUP BY judge, modality, axis, result
),
known_answers AS (
    SELECT
        judge, modality, axis,
        coalesce(bool_or(is_required AND n_units > 0), false) AS had_controls,
        coalesce(
            bool_or("check" IN ('mismatch', 'echo', 'padded', 'degraded') AND result IN ('failed', 'unclear')),
            false
        ) AS missed_a_known_answer
    FROM checks
    GROUP BY judge, modality, axis
),
faults AS (
    SELECT
        judge, modality,
        string_agg(alias || ' ' || fault, '; ' ORDER BY alias) AS faults,
        sum(n_votes) FILTER (fault IS NOT NULL) / sum(n_votes) AS faulty_share,
        sum(n_votes) FILTER (is_checked) / sum(n_votes) AS checked_share,
        count(*) FILTER (is_checked) AS n_checked, count(*) AS n_raters
    FROM main.raters
    WHERE NOT is_excluded
    GROUP BY judge, modality
),
people AS (
    SELECT
        judge, modality, axis,
        CASE
            WHEN faulty_share >= 0.2 THEN 'failed'
            WHEN coalesce(n_units, 0) < 10 THEN 'untested'
            WHEN raters_agree(n_units, alpha, agreement) THEN 'passed'
            -- Tastes may differ with nobody at fault.
            ELSE 'unclear'
        END AS result,
        concat_ws(
            '; ', faults,
            CASE
                WHEN coalesce(n_units, 0) < 10
                    THEN format('agreement ({} of 10 units have two raters)', coalesce(n_units, 0))
                WHEN alpha IS NULL THEN format('the raters always agree (n={})', n_units)
                ELSE format(
                    'raters agree on {:.2f}, alpha {:.2f} (needs 0.80, or alpha 0.20, n={})',
                    agreement, alpha, n_units
                )
            END
        ) AS evidence
    FROM (SELECT judge, modality, axis FROM main.judge_consistency)
    JOIN main.judges USING (judge, modality)
    LEFT JOIN main.rater_agreement USING (judge, modality, axis)
    LEFT JOIN faults USING (judge, modality)
    WHERE is_people
),
-- Their scores may differ by a habit of each, so only their attention checks count.
scoring_people AS (
    SELECT
        judge, modality, axis,
        CASE
            WHEN faulty_share >= 0.2 THEN 'failed'
            WHEN checked_share >= 0.8 THEN 'passed'
            ELSE 'untested'
        END AS result,
        concat_ws('; ', faults, format('{} of {} raters are checked', coalesce(n_checked, 0), coalesce(n_raters, 0)))
    FROM (SELECT DISTINCT judge, modality, axis FROM main.scores)
    JOIN main.judges USING (judge, modality)
    LEFT JOIN faults USING (judge, modality)
    WHERE is_people
),
standings (result, gravity, trusted, standing) AS (
    VALUES
        ('failed', 1, false, 'distrusted'),
        ('unclear', 2, NULL, 'unclear'),
        ('untested', 3, NULL, 'untested'),
        ('passed', 4, true, 'trusted')
)
SELECT
    judge, modality, axis, trusted, result || ': ' || evidence AS reason, standing, had_controls,
    missed_a_known_answer
FROM (SELECT * FROM by_result UNION ALL SELECT * FROM people UNION ALL SELECT * FROM scoring_people)
JOIN standings USING (result)
LEFT JOIN known_answers USING (judge, modality, axis)
QUALIFY gravity = min(gravity) OVER (PARTITION BY judge, modality, axis)
ORDER BY judge, modality, axis
