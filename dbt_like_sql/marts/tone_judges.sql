-- One row per judge of tone, with its control: replies that each name one of two tones.
WITH calls AS (
    -- A variant and its transcript twin share their controls.
    SELECT DISTINCT judge, modality, set_id, tone, first_tone, second_tone, fitting_score, call_key
    FROM main.tone_verdicts
    WHERE control IS NOT NULL AND fitting_score IS NOT NULL
),
units AS (
    SELECT
        judge, modality, set_id, list_sort([first_tone, second_tone]) AS pair,
        avg(fitting_score) AS score
    FROM calls
    GROUP BY judge, modality, set_id, pair, tone
    HAVING count(DISTINCT first_tone) = 2
),
pairs AS (
    SELECT judge, modality, sum(score) AS total, count(*) AS n
    FROM units
    GROUP BY judge, modality, set_id, pair
),
measured AS (
    SELECT
        judge, modality, coalesce(sum(n), 0)::BIGINT AS n_units, rate(total, n) AS rate,
        rate_low(total, n) AS unit_ci_low, rate_high(total, n) AS unit_ci_high
    FROM (SELECT DISTINCT judge, modality FROM main.tone_verdicts)
    LEFT JOIN pairs USING (judge, modality)
    GROUP BY judge, modality
)
SELECT
    judge, modality, n_units, rate, unit_ci_low, unit_ci_high,
    CASE
        WHEN n_units < 10 THEN 'untested'
        WHEN unit_ci_high < 0.7 THEN 'distrusted'
        WHEN rate >= 0.7 THEN 'trusted'
        ELSE 'unclear'
    END AS standing,
    if(
        standing = 'untested',
        format('untested: tone ({} of 10 units)', n_units),
        format('{}: tone {:.2f} (needs 0.70, n={})', standing, rate, n_units)
    ) AS reason,
    n_units > 0 AS had_controls,
    standing IN ('distrusted', 'unclear') AS missed_a_known_answer
FROM measured
ORDER BY judge, modality
