-- One row per row of `hearing`, emotion of the words and tone.
WITH answers AS (
    SELECT model, variant, words_labels[1] AS words_category, tone, label, count(*) AS n
    FROM intermediate.tone_answers
    WHERE is_whole
    GROUP BY ALL
)
SELECT
    model, 'classify' AS task, NULL AS judge, variant, words_category, tone, sum(n)::BIGINT AS n,
    rate(if(label = tone, answers.n, 0), answers.n) AS follows_voice,
    first(label ORDER BY answers.n DESC, label) AS commonest_answer,
    round(max(answers.n) / sum(answers.n), 12) AS commonest_share
FROM answers
GROUP BY model, variant, words_category, tone
UNION ALL
SELECT model, 'respond', judge, variant, words_labels[1], tone, count(*), rate(score, 1), NULL, NULL
FROM intermediate.tone_matches
WHERE is_whole
GROUP BY model, judge, variant, words_labels[1], tone
ORDER BY model, task, judge, variant, words_category, tone
