-- One row per unit in one orientation, as the findings weigh it. Where a model meets itself it is the
-- `subject`, and the sides are variants. `answered` is the unit's score in the published tables.
-- `counted` also takes a forfeit as a loss. `low` and `high` also take every other gap as lost, and
-- as won. All four are empty while it is pending. `lean` is 1 if the side `model` has only been
-- scored in first place, and -1 if only in second.
WITH planned AS (
    SELECT
        judge, modality, axis, NULL AS subject, sample_id, variant, repeat, status, first_score,
        first_model AS first, second_model AS second, first_length, second_length,
        CASE WHEN source = 'study' THEN first_model END AS first_model, second_model,
        variant AS first_variant, variant AS second_variant
    FROM main.verdicts
    WHERE control IS NULL AND status <> 'unsupported'
    UNION ALL
    SELECT
        judge, modality, axis, model, sample_id, NULL, repeat, status, first_score,
        first_variant, second_variant, first_length, second_length,
        model, model, first_variant, second_variant
    FROM main.variant_verdicts
    WHERE status <> 'unsupported'
),

unscored AS (
    SELECT
        planned.*,
        planned.status <> 'pending' AND coalesce(one.is_forfeit, false) AS first_forfeits,
        planned.status <> 'pending' AND coalesce(other.is_forfeit, false) AS second_forfeits,
        -- A verdict that waits for a reply which keeps failing is a gap already.
        planned.status = 'pending' AND coalesce(one.is_forfeit, true) AND coalesce(other.is_forfeit, true)
            AS is_pending
    FROM planned
    LEFT JOIN intermediate.absent_replies AS one
        ON (one.modality, one.model, one.sample_id, one.variant)
            = (planned.modality, first_model, planned.sample_id, first_variant)
        AND one.repeat = (planned.repeat - 1) % one.n_repeats + 1
    LEFT JOIN intermediate.absent_replies AS other
        ON (other.modality, other.model, other.sample_id, other.variant)
            = (planned.modality, second_model, planned.sample_id, second_variant)
        AND other.repeat = (planned.repeat - 1) % other.n_repeats + 1 AND first_model IS NOT NULL
    WHERE planned.status NOT IN ('ok', 'skipped')
),

verdicts AS (
    SELECT
        *, first < second AS is_first,
        if(is_first, first_score, 1 - first_score) AS score,
        coalesce(if(is_first, first_forfeits, second_forfeits), false) AS forfeits,
        coalesce(if(is_first, second_forfeits, first_forfeits), false) AS opponent_forfeits,
        CASE
            WHEN forfeits OR opponent_forfeits
                THEN (1 + opponent_forfeits::INTEGER - forfeits::INTEGER) / 2
            ELSE score
        END AS counted
    FROM (SELECT * FROM planned WHERE status = 'ok' UNION ALL BY NAME SELECT * FROM unscored)
),

orders AS (
    SELECT
        judge, modality, axis, subject, sample_id, variant, is_first,
        least(first, second) AS model, greatest(first, second) AS opponent,
        avg(score) AS answered, avg(verdicts.counted) AS counted,
        avg(coalesce(verdicts.counted, 0)) FILTER (is_pending IS NOT true) AS low,
        avg(coalesce(verdicts.counted, 1)) FILTER (is_pending IS NOT true) AS high,
        count(verdicts.counted) AS n_verdicts,
        avg(forfeits::INTEGER) AS forfeits, avg(opponent_forfeits::INTEGER) AS opponent_forfeits,
        avg(if(is_first, first_length, second_length)) AS model_length,
        avg(if(is_first, second_length, first_length)) AS opponent_length
    FROM verdicts
    GROUP BY judge, modality, axis, subject, sample_id, variant, is_first, model, opponent
)

SELECT
    judge, modality, axis, subject, model, opponent, sample_id, variant,
    coalesce(any_value(clusters.cluster), sample_id) AS cluster,
    avg(orders.answered) AS answered, avg(orders.counted) AS counted,
    avg(orders.low) AS low, avg(orders.high) AS high,
    coalesce(sum(if(is_first, 1, -1)) FILTER (orders.answered IS NOT NULL), 0)::DOUBLE AS lean,
    sum(orders.n_verdicts)::DOUBLE AS n_verdicts,
    avg(orders.forfeits) AS forfeits, avg(orders.opponent_forfeits) AS opponent_forfeits,
    avg(orders.model_length) AS model_length, avg(orders.opponent_length) AS opponent_length
FROM orders
LEFT JOIN staging.clusters USING (sample_id)
GROUP BY judge, modality, axis, subject, model, opponent, sample_id, variant
ORDER BY judge, modality, axis, subject, model, opponent, sample_id, variant
