-- One row per model and variant. For imported verdicts, the lengths that their file gives.
WITH imported AS (
    SELECT model, variant, sample_id, modality, avg(model_length) AS length
    FROM intermediate.units
    WHERE model_length IS NOT NULL AND model NOT IN (SELECT model FROM main.outputs)
    GROUP BY model, variant, sample_id, modality
),

replies AS (
    SELECT model, variant, length(text) AS characters, audio_seconds AS seconds, is_truncated
    FROM main.outputs
    WHERE task = 'respond' AND status IN ('ok', 'no_audio')
    UNION ALL
    SELECT
        model, variant,
        max(length) FILTER (modality = 'text'), max(length) FILTER (modality = 'audio'), false
    FROM imported
    GROUP BY model, variant, sample_id
)

SELECT
    model, variant,
    count(*) AS n,
    median(characters) AS median_characters,
    median(seconds) AS median_seconds,
    count(*) FILTER (is_truncated) AS n_truncated
FROM replies
GROUP BY model, variant
ORDER BY model, variant
