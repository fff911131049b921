"""Reads the stored events of a session."""

import base64
import json
import re
from dataclasses import replace
from typing import Any

from emo_assets.audio import Clip
from emo_assets.providers.hidden_errors import stream_payloads
from emo_assets.records import Reply, Usage

_RATE = 24_000
_BLOCKED = re.compile("PROHIBITED|SAFETY|BLOCKLIST|REJECTED|UNSAFE")


def _speech(chunks: list[str], rate: int = _RATE) -> bytes | None:
    try:
        # It takes both of base64's alphabets.
        pcm = b"".join(map(base64.urlsafe_b64decode, chunks))
    except ValueError:
        return b"?"  # unreadable sound must not cost the reply its text
    return Clip.from_pcm(pcm, rate).wav() if pcm else None


def realtime_reply(body: bytes) -> Reply:
    events = list(map(json.loads, stream_payloads(body)))
    response = events[-1]["response"]

    def deltas(name: str) -> list[str]:
        return [own["delta"] for own in events if own.get("type") == f"response.{name}.delta"]

    text = "".join(deltas("output_text") or deltas("output_audio_transcript"))
    calls = [item["arguments"] for item in response.get("output") or [] if "arguments" in item]
    counts = response.get("usage") or {}
    heard, spoken = (
        (counts.get(f"{side}_token_details") or {}).get("audio_tokens") or 0
        for side in ("input", "output")
    )
    read, written = (counts.get(f"{side}_tokens") or 0 for side in ("input", "output"))
    is_refused = (response.get("status_details") or {}).get("reason") == "content_filter"
    return Reply(
        "\n".join(filter(None, [text, *calls])),
        _speech(deltas("output_audio")),
        truncated=response["status"] == "incomplete" and not is_refused,
        refused=is_refused,
        usage=Usage(read - heard, written - spoken, heard, spoken),
    )


def live_reply(body: bytes, wants_speech: bool) -> Reply:
    transcript, thoughts, reason = "", "", ""
    sounds = []
    counts: dict[str, Any] = {}
    for event in map(json.loads, stream_payloads(body)):
        counts = event.get("usageMetadata") or counts
        content = event.get("serverContent", {})
        transcript += content.get("outputTranscription", {}).get("text", "")
        reason = content.get("turnCompleteReason") or reason
        for part in content.get("modelTurn", {}).get("parts", []):
            thoughts += part.get("text", "")
            sounds += [part["inlineData"]] if "inlineData" in part else []
    is_refused = bool(_BLOCKED.search(reason))
    is_cut = bool(reason) and not is_refused and not reason.endswith("UNSPECIFIED")
    reply = Reply(transcript, None, is_cut, is_refused, _live_usage(counts), thoughts)
    if not (sounds and wants_speech):
        return reply
    rate = re.search(r"rate=(\d+)", sounds[0].get("mimeType", ""))
    chunks = [sound["data"] for sound in sounds]
    return replace(reply, audio=_speech(chunks, int(rate[1]) if rate else _RATE))


def _live_usage(counts: dict[str, Any]) -> Usage:
    def of_audio(side: str) -> int:
        details = counts.get(f"{side}TokensDetails", [])
        return sum(own.get("tokenCount", 0) for own in details if own.get("modality") == "AUDIO")

    heard, spoken = of_audio("prompt"), of_audio("response")
    written = counts.get("responseTokenCount", 0) + counts.get("thoughtsTokenCount", 0)
    return Usage(
        max(0, counts.get("promptTokenCount", 0) - heard), max(0, written - spoken), heard, spoken
    )
