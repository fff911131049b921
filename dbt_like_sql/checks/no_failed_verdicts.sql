-- Judge calls that gave no verdict. `emo status` gives the causes.
-- warns: verdicts
SELECT DISTINCT judge, sample_id, variant, first_model, second_model, cause
FROM main.verdicts
WHERE status = 'failed' AND cause <> 'no_reply'
