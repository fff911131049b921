-- One row per ordered pair of judges and axis on which they rank two or more of the same models.
WITH outcomes AS (
    SELECT *, side_of(score) AS outcome FROM intermediate.matches
),
-- Chance is taken within a pair: two judges who only share a favourite agree on no unit.
compared AS (
    SELECT
        a.judge, a.modality, b.judge AS other_judge, b.modality AS other_modality, a.axis, a.cluster,
        (a.outcome = b.outcome)::INTEGER AS is_same,
        CASE a.outcome
            WHEN 1 THEN avg((b.outcome = 1)::INTEGER) OVER pair
            WHEN 0 THEN avg((b.outcome = 0)::INTEGER) OVER pair
            ELSE avg((b.outcome = -1)::INTEGER) OVER pair
        END AS by_chance
    FROM outcomes AS a
    JOIN outcomes AS b
        ON a.axis = b.axis AND a.sample_id = b.sample_id AND a.model = b.model
        AND a.opponent = b.opponent AND a.variant IS NOT DISTINCT FROM b.variant
    WHERE a.judge <> b.judge OR a.modality <> b.modality
    WINDOW pair AS (PARTITION BY a.judge, a.modality, b.judge, b.modality, a.axis, a.model, a.opponent)
),
dialogues AS (
    SELECT
        judge, modality, other_judge, other_modality, axis,
        count(*) AS n, sum(is_same) AS n_same, sum(by_chance) AS n_by_chance
    FROM compared
    GROUP BY judge, modality, other_judge, other_modality, axis, cluster
),
shared_units AS (
    SELECT
        judge, modality, other_judge, other_modality, axis,
        sum(n)::BIGINT AS n_units,
        sum(n_same) / sum(n) AS agreement,
        rate(n_by_chance, n) AS chance,
        rate_low(n_same, n) AS agreement_low,
        rate_high(n_same, n) AS agreement_high
    FROM dialogues
    GROUP BY judge, modality, other_judge, other_modality, axis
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
    round((agreement - chance) / nullif(1 - chance, 0), 9) AS kappa,
    n_models, rank_correlation,
    CASE WHEN chance < 1 THEN greatest(-1, round((agreement_low - chance) / (1 - chance), 9)) END
        AS kappa_low,
    round((agreement_high - chance) / nullif(1 - chance, 0), 9) AS kappa_high
FROM rankings
LEFT JOIN shared_units USING (judge, modality, other_judge, other_modality, axis)
ORDER BY judge, modality, other_judge, other_modality, axis
