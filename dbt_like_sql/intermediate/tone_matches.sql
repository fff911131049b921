-- One row per judge, model, set and repeat, and tone that the judge is told with one other tone.
-- It counts if its pair of tones has all four verdicts, and its set lacks no reply.
WITH told AS (
    SELECT
        judge, modality, model, family, set_id, cluster, repeat, clips.tone, words_labels,
        list_sort([first_tone, second_tone]) AS pair,
        avg(fitting_score) AS score, count(fitting_score) AS n_verdicts,
        bool_or(status = 'pending') AS is_pending,
        bool_or(coalesce(cause = 'no_reply', false)) AS lacks_reply
    FROM main.tone_verdicts
    JOIN staging.toned_clips AS clips USING (sample_id, variant, set_id)
    WHERE control IS NULL AND status <> 'unsupported'
    GROUP BY ALL
)
SELECT
    judge, modality, model, family AS variant, set_id, cluster, repeat, tone, words_labels, pair,
    score, is_pending,
    coalesce(score, 0) * n_verdicts / 2 AS low, low + (2 - n_verdicts) / 2 AS high,
    sum(n_verdicts) OVER (PARTITION BY judge, model, family, set_id, repeat, pair) = 4
        AND NOT bool_or(lacks_reply) OVER (PARTITION BY judge, model, family, set_id, repeat)
        AS is_whole
FROM told
