-- One row per judge and axis, and check that bears on its standing: its own, and others' that it
-- answers for. docs/judges.md has the rules.
WITH own AS (
    SELECT * FROM main.judge_controls
    WHERE NOT (judge LIKE '%+common-voice' AND is_required)
    UNION ALL
    -- It is the same judge, given other clips.
    SELECT base.* REPLACE (judges.judge AS judge)
    FROM main.judge_controls AS base
    JOIN main.judges ON judges.judge = base.judge || '+common-voice'
),

axes AS (
    SELECT
        judge, modality, axis,
        bool_or("check" IN ('mismatch', 'echo', 'degraded')) AS has_known_answer,
        bool_or(axis = 'overall' AND has_known_answer) OVER judges AS has_checked_overall,
        bool_or(has_known_answer) OVER judges AS has_checked_axis
    FROM own
    GROUP BY judge, modality, axis
    WINDOW judges AS (PARTITION BY judge, modality)
)

SELECT
    judge, modality, axes.axis, own.axis AS checked_axis,
    "check", is_required, n_units, rate, floor, ceiling, result
FROM axes
JOIN own USING (judge, modality)
WHERE own.axis = axes.axis
    OR ("check" IN ('mismatch', 'echo') AND result = 'failed')
    OR (NOT has_known_answer AND own.axis = 'overall')
    OR (NOT has_known_answer AND NOT has_checked_overall AND "check" IN ('mismatch', 'echo', 'degraded'))
UNION ALL BY NAME
-- With no known answer on any axis, nothing shows that it prefers the better reply.
SELECT
    judge, modality, axis, axis AS checked_axis, 'mismatch' AS "check", true AS is_required,
    0 AS n_units, 'untested' AS result
FROM axes
WHERE NOT has_checked_axis
