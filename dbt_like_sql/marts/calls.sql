-- One row per answered call, stale ones too, and per call whose last try failed.
WITH prompts AS (
    SELECT key, any_value(prompt) AS prompt FROM raw.requests GROUP BY key
)

SELECT
    call_key, owner, model, task,
    replace(
        replace(prompt, ': store/blobs/', ': ' || data_dir || '/store/blobs/'),
        '[audio: artifacts/', '[audio: ' || data_dir || '/artifacts/'
    ) AS prompt,
    raw_reply, failure, host,
    make_timestamp((made_at * 1e6)::BIGINT) AS made_at,
    seconds, usd, served_model, first_audio_seconds
FROM raw.calls
LEFT JOIN prompts USING (key)
CROSS JOIN raw.settings
