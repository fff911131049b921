-- One row per model, variant, true category and predicted category that occurred.
SELECT model, variant, category AS true_category, label AS predicted_category, count(*) AS n
FROM intermediate.labels
GROUP BY model, variant, category, label
ORDER BY model, variant, true_category, predicted_category
