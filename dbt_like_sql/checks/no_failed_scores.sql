-- Judge calls that gave no score. `emo status` gives the causes.
-- warns: scores
SELECT DISTINCT judge, model, sample_id, variant, cause
FROM main.scores
WHERE status = 'failed' AND cause <> 'no_reply'
