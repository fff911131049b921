-- Verdicts that failed but have a score, or succeeded but have none.
-- blocks: verdicts
SELECT judge, sample_id, variant, axis, status, first_score
FROM main.verdicts
WHERE (status = 'ok') <> (first_score IS NOT NULL) OR first_score NOT BETWEEN 0 AND 1
