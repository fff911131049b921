-- Replies that failed or came without their speech. `emo status` gives the causes.
-- warns: outputs
SELECT model, task, sample_id, variant, status, cause
FROM main.outputs
WHERE status IN ('failed', 'no_audio')
