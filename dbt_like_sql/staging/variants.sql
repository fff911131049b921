-- One row per variant that there is, with what it gives a model to go on.
SELECT
    variant, modality, tells_situation, is_emotional, baseline, contrast, language, family, tone,
    is_toned, is_hearing_only, tone_changes
FROM raw.variants
