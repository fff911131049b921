-- One row per reply that a judge of each modality cannot get. It is a forfeit if the model itself
-- refused, said nothing or did not speak, and not if a server, a limit or a stimulus failed it.
WITH replies AS (
    SELECT *, max(repeat) OVER (PARTITION BY model) AS n_repeats
    FROM main.outputs
    WHERE task = 'respond'
)
SELECT
    modality, model, sample_id, variant, repeat, n_repeats,
    coalesce(cause IN ('refused', 'empty', 'no_audio', 'silent_audio'), false) AS is_forfeit
FROM replies
CROSS JOIN (VALUES ('text'), ('audio')) AS judged (modality)
WHERE status = 'failed' OR (status = 'no_audio' AND modality = 'audio')
