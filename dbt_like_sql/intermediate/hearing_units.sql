-- One row per model and set that it classifies, and per judge, model, set and pair of tones, with
-- the columns of `outcomes`. Scores are on the scale of `hearing`, whose lowest value is `floor`.
WITH scores AS (
    SELECT
        model, 'classify' AS task, NULL AS judge, NULL AS modality, variant, set_id, cluster,
        NULL AS pair, score, is_whole, is_pending, -1 / (len(tones) - 1) AS floor,
        coalesce(score, floor) AS least, coalesce(score, 1) AS most
    FROM intermediate.tone_answers
    UNION ALL
    SELECT
        model, 'respond', judge, modality, variant, set_id, cluster,
        pair, 2 * score - 1, is_whole, is_pending, -1, 2 * low - 1, 2 * high - 1
    FROM intermediate.tone_matches
)
SELECT
    model, task, judge, modality, variant, set_id AS sample_id, cluster, floor,
    round(avg(score) FILTER (is_whole), 12) AS answered,
    answered AS counted,
    coalesce(answered, if(bool_or(is_pending), NULL, round(avg(least), 12))) AS low,
    coalesce(answered, if(bool_or(is_pending), NULL, round(avg(most), 12))) AS high
FROM scores
GROUP BY model, task, judge, modality, variant, set_id, cluster, floor, pair
ORDER BY model, task, judge, variant, set_id, pair
