-- One row per model, task and variant, and per judge and variant. A judge's count is of verdicts:
-- one for each order and axis, without the controls.
WITH cells AS (
    SELECT 'outputs' AS stage, model, NULL AS judge, task, variant, status FROM main.outputs
    UNION ALL
    SELECT 'verdicts', NULL, judge, 'judge', variant, status FROM main.verdicts WHERE control IS NULL
    UNION ALL
    SELECT
        'variant_verdicts', model, judge, 'judge',
        least(first_variant, second_variant) || ' vs ' || greatest(first_variant, second_variant), status
    FROM main.variant_verdicts
    UNION ALL
    SELECT 'tone_verdicts', model, judge, 'judge', variant, status
    FROM main.tone_verdicts
    WHERE control IS NULL
    UNION ALL
    SELECT 'scores', model, judge, 'judge', variant, status FROM main.scores WHERE control IS NULL
)

SELECT
    stage, model, judge, task, variant,
    count(*) AS n_planned,
    count(*) FILTER (status = 'ok') AS n_ok,
    count(*) FILTER (status = 'pending') AS n_pending,
    count(*) FILTER (status = 'failed') AS n_failed,
    count(*) FILTER (status = 'no_audio') AS n_no_audio,
    count(*) FILTER (status = 'unsupported') AS n_unsupported,
    n_ok / nullif(n_planned - n_unsupported - count(*) FILTER (status = 'skipped'), 0) AS coverage,
    count(*) FILTER (status = 'skipped') AS n_skipped
FROM cells
GROUP BY stage, model, judge, task, variant
ORDER BY stage, model, judge, task, variant
