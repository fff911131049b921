-- One row per model and variant with sets: what it names where the words and the tone conflict.
WITH conflicts AS (
    SELECT
        model, variant, cluster,
        avg((label = tone)::INTEGER) AS voice,
        avg((list_contains(words_labels, label) AND list_contains(tones, label))::INTEGER) AS words
    FROM intermediate.tone_answers
    -- Words can be followed only where their emotion is among the options.
    WHERE is_whole AND NOT has_neutral_words AND list_has_any(words_labels, tones)
        AND NOT list_contains(words_labels, tone)
    GROUP BY model, variant, cluster, set_id, tone
),
clusters AS (
    SELECT model, variant, count(*) AS n, sum(voice) AS voice, sum(words) AS words
    FROM conflicts
    GROUP BY model, variant, cluster
)
SELECT
    model, variant, sum(n)::BIGINT AS n_conflicts,
    rate(voice, n) AS follows_voice,
    rate(words, n) AS follows_words,
    rate(n - voice - words, n) AS follows_neither,
    rate_low(voice, n) AS voice_ci_low, rate_high(voice, n) AS voice_ci_high,
    rate_low(words, n) AS words_ci_low, rate_high(words, n) AS words_ci_high
FROM clusters
GROUP BY model, variant
ORDER BY model, variant
