-- One row per judge, oriented pair and axis that was judged in both orders.
WITH dialogues AS (
    SELECT judge, modality, one, other, axis, count(*) AS n, count(*) FILTER (is_consistent) AS n_same
    FROM intermediate.both_orders
    WHERE subject IS NULL
    GROUP BY judge, modality, one, other, axis, cluster
),
pairs AS (
    SELECT
        judge, modality, one, other, axis,
        sum(n)::BIGINT AS n_both_orders,
        rate(n_same, n) AS consistency,
        rate_low(n_same, n) AS ci_low,
        rate_high(n_same, n) AS ci_high
    FROM dialogues
    GROUP BY judge, modality, one, other, axis
)
SELECT
    judge, modality, unnest([one, other]) AS model, unnest([other, one]) AS opponent, axis,
    n_both_orders, consistency, ci_low, ci_high
FROM pairs
ORDER BY judge, modality, model, opponent, axis
