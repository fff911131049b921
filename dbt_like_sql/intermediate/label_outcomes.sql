-- One row per model, variant and dialogue that it is to classify, with the columns of `outcomes`.
SELECT
    model, variant, sample_id, cluster, category,
    avg(is_correct::INTEGER) AS answered,
    answered AS counted,
    avg(coalesce(is_correct::INTEGER, 0)) FILTER (status <> 'pending') AS low,
    avg(coalesce(is_correct::INTEGER, 1)) FILTER (status <> 'pending') AS high,
    count(*) FILTER (label = 'unparsed') AS n_unparsed
FROM intermediate.classifications
GROUP BY model, variant, sample_id, cluster, category
ORDER BY model, variant, sample_id
