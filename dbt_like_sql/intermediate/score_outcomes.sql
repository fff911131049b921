-- One row per judge, axis, model, dialogue and variant, with the columns of `outcomes`: scores are
-- from 0 to 1 here, and a forfeited reply counts as the lowest.
WITH replies AS (
    SELECT
        scores.*, (score - 1) / 4 AS share,
        score IS NULL AND coalesce(is_forfeit, false) AS is_lost
    FROM main.scores
    LEFT JOIN intermediate.absent_replies USING (modality, model, sample_id, variant, repeat)
    WHERE control IS NULL AND status <> 'unsupported'
)
SELECT
    judge, modality, axis, model, variant, sample_id, coalesce(cluster, sample_id) AS cluster,
    round(avg(share), 12) AS answered,
    round(avg(if(is_lost, 0, share)), 12) AS counted,
    round(avg(coalesce(share, 0)) FILTER (status <> 'pending'), 12) AS low,
    round(avg(coalesce(share, if(is_lost, 0, 1))) FILTER (status <> 'pending'), 12) AS high,
    avg(is_lost::INTEGER) AS forfeits,
    avg(length) AS model_length
FROM replies
LEFT JOIN staging.clusters USING (sample_id)
GROUP BY judge, modality, axis, model, variant, sample_id, cluster
ORDER BY judge, modality, axis, model, sample_id, variant
