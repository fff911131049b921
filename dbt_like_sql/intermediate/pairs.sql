-- One row per judge and pair, in the orientation that is shown: a model against human; else the
-- anchor against its opponent; else a model against the one that all met; else the winner first.
WITH rates AS (
    SELECT judge, modality, model, opponent, arg_min(winrate, (axis <> 'overall', axis)) AS winrate
    FROM main.winrate_overall
    GROUP BY judge, modality, model, opponent
),
ranked AS (
    SELECT
        rates.*,
        CASE
            WHEN model = 'human' THEN -2
            WHEN model = anchor THEN 2
            WHEN 2 * count(*) OVER (PARTITION BY judge, modality, model)
                = count(*) OVER (PARTITION BY judge, modality) THEN -1
            ELSE 0
        END AS precedence
    FROM rates
    JOIN main.judges USING (judge, modality)
)
SELECT own.judge, own.modality, own.model, own.opponent, own.winrate
FROM ranked AS own
JOIN ranked AS other
    ON own.judge = other.judge AND own.modality = other.modality
    AND own.model = other.opponent AND own.opponent = other.model
WHERE (own.precedence, own.winrate, other.model) > (other.precedence, other.winrate, own.model)
ORDER BY own.judge, own.modality, own.opponent <> 'human', own.winrate DESC, own.model, own.opponent
