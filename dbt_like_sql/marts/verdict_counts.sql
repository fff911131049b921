-- One row per judge, oriented pair and variant, in judge calls: not multiplied by the axes.
WITH by_axis AS (
    SELECT
        judge, modality, variant, axis,
        least(first_model, second_model) AS one, greatest(first_model, second_model) AS other,
        count(*) AS n_planned,
        count(*) FILTER (status = 'ok') AS n_ok,
        count(*) FILTER (status = 'pending') AS n_pending,
        count(*) FILTER (status = 'no_audio' OR cause = 'no_reply') AS n_missing,
        count(*) FILTER (status = 'failed' AND cause <> 'no_reply') AS n_failed,
        count(*) FILTER (status = 'skipped') AS n_skipped
    FROM main.verdicts
    WHERE control IS NULL AND status <> 'unsupported'
    GROUP BY judge, modality, variant, axis, one, other
    -- One call answers every axis. An import may lack some, so the headline axis stands for it.
    QUALIFY row_number() OVER (
        PARTITION BY judge, modality, variant, one, other ORDER BY axis <> 'overall', axis
    ) = 1
)
SELECT
    judge, modality, unnest([one, other]) AS model, unnest([other, one]) AS opponent, variant,
    n_planned, n_ok, n_pending, n_missing, n_failed, n_skipped
FROM by_axis
ORDER BY judge, modality, model, opponent, variant
