-- Cells that occur twice.
-- blocks: outputs
SELECT model, task, sample_id, variant, count(*) AS n
FROM main.outputs
GROUP BY model, task, sample_id, variant
HAVING count(*) > 1
