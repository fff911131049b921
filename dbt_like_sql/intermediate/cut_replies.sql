-- One row per model, task and variant: its replies that a token limit cut, and those whose speech
-- stops before their text does. A cut answer that still names its label has lost nothing.
SELECT
    model, task, variant, count(*) AS n,
    count(*) FILTER (is_truncated AND (task = 'respond' OR label = 'unparsed')) AS n_cut_text,
    count(*) FILTER (is_truncated OR stops_early) AS n_cut_audio
FROM main.outputs
LEFT JOIN main.speech_checks USING (model, task, sample_id, variant, repeat)
WHERE outputs.status IN ('ok', 'no_audio') OR is_truncated
GROUP BY model, task, variant
