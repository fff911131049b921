-- One row per judge, oriented pair and variant, in judge calls: not multiplied by the axes. Where a
-- model meets itself under two variants, it is its own opponent.
WITH calls AS (
    SELECT
        judge, modality, axis, status, cause, variant, NULL AS opponent_variant,
        least(first_model, second_model) AS model, greatest(first_model, second_model) AS opponent
    FROM main.verdicts
    WHERE control IS NULL
    UNION ALL
    SELECT
        judge, modality, axis, status, cause,
        least(first_variant, second_variant), greatest(first_variant, second_variant), model, model
    FROM main.variant_verdicts
),
by_axis AS (
    SELECT
        judge, modality, model, opponent, variant, opponent_variant,
        count(*) AS n_planned,
        count(*) FILTER (status = 'ok') AS n_ok,
        count(*) FILTER (status = 'pending') AS n_pending,
        count(*) FILTER (status = 'no_audio' OR cause = 'no_reply') AS n_missing,
        count(*) FILTER (status = 'failed' AND cause <> 'no_reply') AS n_failed,
        count(*) FILTER (status = 'skipped') AS n_skipped
    FROM calls
    WHERE status <> 'unsupported'
    GROUP BY judge, modality, model, opponent, variant, opponent_variant, axis
    -- One call answers every axis. An import may lack some, so the headline axis stands for it.
    QUALIFY row_number() OVER (
        PARTITION BY judge, modality, model, opponent, variant, opponent_variant
        ORDER BY axis <> 'overall', axis
    ) = 1
)
SELECT
    judge, modality, unnest([model, opponent]) AS model, unnest([opponent, model]) AS opponent,
    unnest([variant, coalesce(opponent_variant, variant)]) AS variant,
    n_planned, n_ok, n_pending, n_missing, n_failed, n_skipped,
    unnest([opponent_variant, if(opponent_variant IS NULL, NULL, by_axis.variant)]) AS opponent_variant
FROM by_axis
ORDER BY judge, modality, model, opponent, variant, opponent_variant
