-- One row per classification of a clip of a set. It counts if that repeat has every tone answered.
SELECT
    model, family AS variant, set_id, cluster, repeat, clips.tone, tones, words_labels,
    has_neutral_words, status, label,
    (label = clips.tone)::INTEGER
        - (label <> clips.tone AND list_contains(tones, label))::INTEGER / (len(tones) - 1) AS score,
    count(label) OVER (PARTITION BY model, family, set_id, repeat) = len(tones) AS is_whole,
    -- People have a row only where they were asked.
    status = 'pending' OR count(*) OVER (PARTITION BY model, family, set_id, repeat) < len(tones)
        AS is_pending
FROM main.outputs
JOIN staging.toned_clips AS clips USING (sample_id, variant)
WHERE task = 'classify' AND status <> 'unsupported'
ORDER BY model, family, set_id, repeat, clips.tone
