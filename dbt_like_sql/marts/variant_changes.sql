-- One row per model, task and variant that has a baseline: how often the answer is another.
WITH answers AS (
    SELECT model, task, sample_id, variant, repeat, if(task = 'classify', label, text) AS answer
    FROM main.outputs
    WHERE model NOT IN (SELECT model FROM main.models WHERE model = 'human' OR is_people)
        AND (label IS NOT NULL OR status IN ('ok', 'no_audio'))
),

dialogues AS (
    SELECT
        own.model, own.task, own.variant, baseline, own.sample_id,
        avg((own.answer <> other.answer)::INTEGER) AS changed
    FROM answers AS own
    JOIN staging.variants USING (variant)
    JOIN answers AS other
        ON (other.model, other.task, other.sample_id, other.repeat, other.variant)
            = (own.model, own.task, own.sample_id, own.repeat, baseline)
    WHERE own.answer IS NOT NULL AND other.answer IS NOT NULL
        -- A reply in another language is always another.
        AND (own.task = 'classify' OR language = (
            SELECT source.language FROM staging.variants AS source WHERE source.variant = other.variant
        ))
    GROUP BY own.model, own.task, own.variant, baseline, own.sample_id
),

clusters AS (
    SELECT model, task, variant, baseline, sum(changed) AS total, count(*) AS n_answered
    FROM dialogues
    JOIN staging.clusters USING (sample_id)
    GROUP BY model, task, variant, baseline, cluster
)

SELECT
    model, task, variant, baseline,
    sum(n_answered)::BIGINT AS n,
    rate(total, n_answered) AS share_changed,
    rate_low(total, n_answered) AS ci_low,
    rate_high(total, n_answered) AS ci_high
FROM clusters
GROUP BY model, task, variant, baseline
ORDER BY model, task, variant
