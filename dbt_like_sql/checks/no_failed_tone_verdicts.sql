-- Judge calls on two tones that gave no verdict. `emo status` gives the causes.
-- warns: tone_verdicts
SELECT judge, model, set_id, tone, first_tone, second_tone, cause
FROM main.tone_verdicts
WHERE status = 'failed' AND cause <> 'no_reply'
