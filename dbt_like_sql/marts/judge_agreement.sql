-- One row per ordered pair of judges and axis on which they rank two or more of the same models.
WITH standing AS (
    SELECT axis, model, round(avg(rating), 4) AS rating FROM main.leaderboard GROUP BY axis, model
),

-- Outcomes are those of the model that the judges rate higher on average. Counted for the
-- alphabetically first one, kappa would depend on what the models are called.
outcomes AS (
    SELECT
        matches.*,
        sign(round(score - 0.5, 9)) * (CASE WHEN own.rating >= other.rating THEN 1 ELSE -1 END)
            AS outcome
    FROM intermediate.matches
    JOIN standing AS own ON own.axis = matches.axis AND own.model = matches.model
    JOIN standing AS other ON other.axis = matches.axis AND other.model = matches.opponent
),

shared_units AS (
    SELECT
        a.judge, a.modality, b.judge AS other_judge, b.modality AS other_modality, a.axis,
        count(*) AS n_units,
        count(*) FILTER (a.outcome = b.outcome) / count(*) AS agreement,
        (
            count(*) FILTER (a.outcome = 1) * count(*) FILTER (b.outcome = 1)
            + count(*) FILTER (a.outcome = 0) * count(*) FILTER (b.outcome = 0)
            + count(*) FILTER (a.outcome = -1) * count(*) FILTER (b.outcome = -1)
        ) / pow(count(*), 2) AS chance
    FROM outcomes AS a
    JOIN outcomes AS b
        ON a.axis = b.axis AND a.sample_id = b.sample_id AND a.model = b.model
        AND a.opponent = b.opponent AND a.variant IS NOT DISTINCT FROM b.variant
    WHERE a.judge <> b.judge OR a.modality <> b.modality
    GROUP BY a.judge, a.modality, b.judge, b.modality, a.axis
),

shared_models AS (
    SELECT
        a.judge, a.modality, b.judge AS other_judge, b.modality AS other_modality, a.axis,
        round(a.rating, 4) AS rating, round(b.rating, 4) AS other_rating,
        greatest(a.component, b.component) AS component
    FROM main.leaderboard AS a
    JOIN main.leaderboard AS b USING (axis, model)
    WHERE a.judge <> b.judge OR a.modality <> b.modality
),

-- Tied models share the mean of their ranks, which is this difference up to scale.
ranks AS (
    SELECT
        *,
        rank() OVER (judges ORDER BY rating) - rank() OVER (judges ORDER BY rating DESC) AS place,
        rank() OVER (judges ORDER BY other_rating) - rank() OVER (judges ORDER BY other_rating DESC)
            AS other_place
    FROM shared_models
    WINDOW judges AS (PARTITION BY judge, modality, other_judge, other_modality, axis)
),

rankings AS (
    SELECT
        judge, modality, other_judge, other_modality, axis,
        count(*) AS n_models,
        -- Ratings of disconnected groups cannot be ranked together.
        CASE WHEN max(component) = 1 THEN nullif(round(corr(place, other_place), 12), 'NaN') END
            AS rank_correlation
    FROM ranks
    GROUP BY judge, modality, other_judge, other_modality, axis
    HAVING count(*) >= 2
)

SELECT
    judge, modality, other_judge, other_modality, axis,
    coalesce(n_units, 0) AS n_units,
    agreement,
    (agreement - chance) / nullif(1 - chance, 0) AS kappa,
    n_models, rank_correlation
FROM rankings
LEFT JOIN shared_units USING (judge, modality, other_judge, other_modality, axis)
ORDER BY judge, modality, other_judge, other_modality, axis
