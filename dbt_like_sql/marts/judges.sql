-- One row per judge and modality that has a verdict or a score, or is due to give one.
WITH seen AS (
    SELECT judge, modality, was_via_transcript, is_people, false AS scores FROM staging.verdict_rows
    UNION ALL
    SELECT judge, modality, NULL, false, false FROM raw.variant_verdicts
    UNION ALL
    SELECT judge, modality, NULL, false, false FROM raw.tone_verdicts
    UNION ALL
    SELECT judge, modality, NULL, is_people, true FROM staging.score_rows
)
SELECT
    judge,
    modality,
    coalesce(any_value(description), if(bool_or(scores), 'imported scores', 'imported verdicts')) AS description,
    coalesce(any_value(via_transcript), bool_or(was_via_transcript), false) AS via_transcript,
    coalesce(any_value(is_baseline), false) AS is_baseline,
    bool_or(is_people) AS is_people,
    any_value(anchor) AS anchor,
    if(bool_or(scores), 'score', 'compare') AS mode
FROM seen
LEFT JOIN raw.judges USING (judge)
GROUP BY judge, modality
ORDER BY judge, modality
