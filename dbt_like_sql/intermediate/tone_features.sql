-- One row per clip whose tone can be checked, with its measures on scales where a step is a step.
WITH scaled AS (
    SELECT
        model, task, sample_id, variant, 12 * log2(pitch) AS pitch, pitch_range, level,
        spectral_balance, ln(rate) AS rate, -ln(speaking_seconds) AS brevity
    FROM intermediate.prosody
    WHERE repeat = 1
),
in_sets AS (
    SELECT
        model, task, family AS variant, set_id, tone, true AS is_crossed, pitch, pitch_range, level,
        spectral_balance,
        -- Without a transcript, the same words in less time are faster.
        if(model = '(stimuli)', brevity, rate) AS rate
    FROM scaled
    JOIN staging.toned_clips USING (sample_id, variant)
    QUALIFY count(*) OVER (PARTITION BY model, task, family, set_id) = len(tones)
),
-- These have each dialogue in one tone. Its neutral reading, if there is one, takes the words out.
by_label AS (
    SELECT
        model, task, own.variant, sample_id, category, false,
        own.pitch - coalesce(neutral.pitch, 0), own.pitch_range - coalesce(neutral.pitch_range, 0),
        own.level - coalesce(neutral.level, 0),
        own.spectral_balance - coalesce(neutral.spectral_balance, 0),
        own.rate - coalesce(neutral.rate, 0)
    FROM scaled AS own
    JOIN staging.variants USING (variant)
    JOIN staging.dialogues USING (sample_id)
    LEFT JOIN (FROM scaled WHERE variant = 'audio-neutral') AS neutral USING (model, task, sample_id)
    WHERE is_emotional AND model = '(stimuli)'
    QUALIFY (neutral.variant IS NOT NULL) = (count(neutral.variant) OVER (PARTITION BY task, own.variant) > 0)
        AND (own.pitch IS NULL OR neutral.variant IS NULL OR neutral.pitch IS NOT NULL)
)
SELECT * FROM in_sets
UNION ALL
SELECT * FROM by_label
ORDER BY model, task, variant, set_id, tone
