-- One row per judge and axis.
WITH checks AS (
    SELECT
        *,
        result = 'unclear' OR (result = 'untested' AND is_required) AS is_open,
        CASE
            WHEN result = 'untested' THEN format('{} ({} of 10 units)', "check", n_units)
            WHEN ceiling < 1 THEN format(
                '{} {:.2f} (needs {:.2f} to {:.2f}, n={})', "check", rate, floor, ceiling, n_units
            )
            ELSE format('{} {:.2f} (needs {:.2f}, n={})', "check", rate, floor, n_units)
        END AS evidence
    FROM main.judge_controls
)

SELECT
    judge, modality, axis,
    CASE WHEN bool_or(result = 'failed') THEN false WHEN NOT bool_or(is_open) THEN true END
        AS trusted,
    coalesce(
        'failed: ' || string_agg(evidence, '; ' ORDER BY "check") FILTER (result = 'failed'),
        'untested: ' || string_agg(evidence, '; ' ORDER BY "check") FILTER (is_open),
        'passed: ' || string_agg(evidence, '; ' ORDER BY "check") FILTER (result = 'passed')
    ) AS reason
FROM checks
GROUP BY judge, modality, axis
ORDER BY judge, modality, axis
