-- One row per dialogue and variant that is a clip of a whole set: the same words in every tone.
SELECT
    sample_id, variant, family, set_id, cluster, toned_clips.tone, tones, words, words_labels,
    has_neutral_words
FROM raw.toned_clips
JOIN (SELECT variant, family FROM staging.variants) USING (variant)
JOIN staging.clusters USING (sample_id)
