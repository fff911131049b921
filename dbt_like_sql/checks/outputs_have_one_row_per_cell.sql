-- Cells that occur twice.
-- blocks: outputs
SELECT model, task, sample_id, variant, repeat, count(*) AS n
FROM main.outputs
GROUP BY model, task, sample_id, variant, repeat
HAVING count(*) > 1
