-- One row per classification that `accuracy` is about. One crossed tone alone has a single right
-- answer, so the tones stand together, each as a dialogue of its own.
SELECT
    model, family AS variant, concat_ws(' ', sample_id, outputs.tone) AS sample_id, cluster,
    coalesce(outputs.tone, outputs.category) AS category, status, label, is_correct, holds_own_label,
    repeat
FROM main.outputs
JOIN staging.variants USING (variant)
JOIN staging.dialogues USING (sample_id)
JOIN staging.clusters USING (sample_id)
WHERE task = 'classify' AND status <> 'unsupported' AND NOT is_hearing_only
