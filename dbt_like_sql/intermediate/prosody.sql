-- One row per stimulus or spoken reply, with how it sounds. `model` is (stimuli) for a stimulus.
SELECT
    coalesce(model, '(stimuli)') AS model, task, sample_id, variant, repeat,
    max(value) FILTER (measure = 'pitch') AS pitch,
    max(value) FILTER (measure = 'pitch_range') AS pitch_range,
    max(value) FILTER (measure = 'level') AS level,
    max(value) FILTER (measure = 'spectral_balance') AS spectral_balance,
    max(value) FILTER (measure = 'rate') AS rate,
    max(value) FILTER (measure = 'speaking_seconds') AS speaking_seconds,
    any_value(curve) AS pitch_curve
FROM raw.measures
WHERE function = 'prosody'
GROUP BY model, task, sample_id, variant, repeat
