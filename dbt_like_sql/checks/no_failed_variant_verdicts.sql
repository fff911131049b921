-- Judge calls on two variants that gave no verdict. `emo status` gives the causes.
-- warns: variant_verdicts
SELECT DISTINCT judge, model, sample_id, first_variant, second_variant, cause
FROM main.variant_verdicts
WHERE status = 'failed' AND cause <> 'no_reply'
