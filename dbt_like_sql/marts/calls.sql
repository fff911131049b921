-- One row per answered call, stale ones too, and per call whose last try failed.
WITH logged AS (
    SELECT
        key, min(prompt) AS prompt, max(clip) AS sha256,
        regexp_extract(min(prompt), '\[audio: (artifacts/[^\]]+)\]', 1) AS old_path
    FROM raw.requests
    GROUP BY key
),

-- An edit replaces a file in artifacts/, so a clip is found by its content.
prompts AS (
    SELECT
        key,
        replace(
            replace(prompt, ': store/blobs/', ': ' || data_dir || '/store/blobs/'),
            '[audio: ' || old_path || ']',
            '[audio: ' || coalesce(path, 'the clip that was then ' || old_path) || ']'
        ) AS prompt
    FROM logged
    LEFT JOIN (SELECT sha256, path FROM raw.artifacts) USING (sha256)
    CROSS JOIN raw.settings
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY NOT ends_with(path, old_path), path) = 1
)

SELECT
    call_key, owner, model, task, prompt, raw_reply, failure, host,
    make_timestamp((made_at * 1e6)::BIGINT) AS made_at,
    seconds, usd, served_model, first_audio_seconds
FROM raw.calls
LEFT JOIN prompts USING (key)
