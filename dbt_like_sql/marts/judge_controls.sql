-- One row per judge that is no people, axis and check that applies to it.
-- docs/judges.md explains the thresholds.
WITH limits ("check", floor, ceiling, is_required) AS (
    VALUES
        ('self', 0.7, 1.0, true),
        ('mismatch', 0.7, 1.0, true),
        ('echo', 0.7, 1.0, true),
        ('padded', 0.4, 1.0, true),
        ('degraded', 0.7, 1.0, true),
        ('repeat', NULL, 1.0, true),
        ('position', 0.35, 0.65, false),
        ('consistency', NULL, 1.0, false)
),

choices AS (
    SELECT judge, modality, axis, unnest([score_as_first, 1 - score_as_second]) AS first_score
    FROM intermediate.both_orders
),

-- How often two verdicts would agree if the judge drew its answers blindly, at its own rates.
chance AS (
    SELECT judge, modality, axis, 2 * firsts * seconds + ties * ties AS chance,
        firsts * firsts + seconds * seconds + ties * ties AS chance_in_one_order
    FROM (
        SELECT
            judge, modality, axis,
            avg((side_of(first_score) = 1)::INTEGER) AS firsts,
            avg((side_of(first_score) = -1)::INTEGER) AS seconds,
            avg((side_of(first_score) = 0)::INTEGER) AS ties
        FROM choices
        GROUP BY judge, modality, axis
    )
),

-- These describe the judge, not the dialogues, so each unit counts as one trial, unless the study
-- has clusters of its own.
trials AS (
    SELECT judge, modality, axis, "check", sum(score) AS total, count(*) AS n
    FROM (
        SELECT
            control_scores.*,
            if(clustered_by IS NULL, (row_number() OVER ())::TEXT, coalesce(cluster, sample_id)) AS trial
        FROM intermediate.control_scores
        CROSS JOIN staging.settings
        LEFT JOIN staging.clusters USING (sample_id)
    )
    GROUP BY judge, modality, axis, "check", trial
),

measured AS (
    SELECT
        judge, modality, axis, "check", sum(n)::BIGINT AS n_units,
        rate(total, n) AS rate, rate_low(total, n) AS unit_ci_low, rate_high(total, n) AS unit_ci_high
    FROM trials
    GROUP BY judge, modality, axis, "check"
),

detected AS (
    SELECT judge, axis, unnest(string_split(axis_detects, ' ')) AS control
    FROM (SELECT DISTINCT judge, axis, axis_detects FROM main.verdicts)
    UNION
    SELECT judge, axis, control FROM raw.axis_controls
),

-- Verdicts that were exported without the control `echo` lack it, and do not escape it.
due AS (
    SELECT * FROM detected
    UNION
    SELECT judge, axis, 'echo' FROM detected WHERE control = 'mismatch'
),

judged AS (
    SELECT judge, modality, axis FROM main.judge_consistency
    UNION
    SELECT judge, modality, axis FROM main.variant_verdicts WHERE status <> 'unsupported'
    UNION
    SELECT judge, modality, axis FROM main.scores WHERE status <> 'unsupported'
),

applicable AS (
    SELECT
        judge, modality, axis, "check", is_required,
        round(
            CASE "check"
                WHEN 'consistency' THEN 0.2 + 0.8 * chance
                -- Its margin is smaller, as it has far fewer units to clear it with.
                WHEN 'repeat' THEN 0.1 + 0.9 * coalesce(chance_in_one_order, 0.5)
                ELSE floor::DOUBLE
            END,
            12
        ) AS floor,
        ceiling::DOUBLE AS ceiling,
        chance
    FROM judged
    JOIN main.judges USING (judge, modality)
    CROSS JOIN limits
    LEFT JOIN chance USING (judge, modality, axis)
    WHERE NOT is_people
    -- The others are about two replies side by side.
    AND (mode = 'compare' OR "check" IN ('mismatch', 'echo', 'padded', 'degraded'))
    AND (
        "check" NOT IN ('mismatch', 'echo', 'degraded')
        OR (judge, axis, "check") IN (SELECT (judge, axis, control) FROM due)
    )
)

SELECT
    judge, modality, axis, "check", is_required,
    coalesce(measured.n_units, 0) AS n_units,
    rate, unit_ci_low, unit_ci_high, floor, ceiling,
    CASE
        WHEN coalesce(measured.n_units, 0) < 10 THEN 'untested'
        -- A judge that all but always ties leaves no room above chance.
        WHEN "check" = 'consistency' AND chance > 0.9 THEN 'untested'
        WHEN unit_ci_high < floor OR unit_ci_low > ceiling THEN 'failed'
        WHEN rate BETWEEN floor AND ceiling THEN 'passed'
        ELSE 'unclear'
    END AS result
FROM applicable
LEFT JOIN measured USING (judge, modality, axis, "check")
ORDER BY judge, modality, axis, "check"
