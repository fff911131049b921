"""Where "OpenAI-compatible" servers differ. A new dialect is one entry in DIALECTS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Body = dict[str, Any]
_BOTH = ["text", "audio"]
_TEXT_ONLY = {"modalities": ["text"]}
# Wherever they are served, these drop the rest of a clip without a word.
_CUTS_AT_30_SECONDS = re.compile(r"gemma[-_]?(3n|4)(?![\db])", re.IGNORECASE)


def _openai_speech(voice: str | None) -> Body:
    return {"modalities": _BOTH, "audio": {"voice": voice or "alloy", "format": "wav"}}


def _kanana_speech(voice: str | None) -> Body:
    return {"modalities": _BOTH, "audio": {"voice": voice or "preset_spk_1"}}


def _vllm_omni_speech(voice: str | None) -> Body:
    return {"modalities": _BOTH, "audio": {"format": "wav"}} | ({"voice": voice} if voice else {})


@dataclass(frozen=True)
class Dialect:
    structured: str = "text"
    # In place of `structured`, when the request holds speech.
    structured_after_hearing: str | None = None
    image_format: str = "data-url"
    stream_audio: bool = False
    max_audio_seconds: float | None = None
    input_rate: int | None = None
    media_by_url: bool = False
    can_speak: bool = True
    speaks_when_asked: bool = False
    # Keys added to the body: always, for a spoken reply, for a written one, and for a
    # written reply to speech.
    always: Body = field(default_factory=dict)
    spoken: Callable[[str | None], Body] = lambda voice: {}
    written: Body = field(default_factory=dict)
    written_after_hearing: Body = field(default_factory=dict)


DIALECTS = {
    # Its reasoning models refuse a function call, and gpt-audio refuses a response schema.
    "openai": Dialect("schema", "tool", spoken=_openai_speech, written_after_hearing=_TEXT_ONLY),
    "gemini": Dialect("schema", "tool", can_speak=False),
    "kanana": Dialect(
        image_format="base64",
        stream_audio=True,
        max_audio_seconds=60,
        input_rate=16_000,
        spoken=_kanana_speech,
        written=_TEXT_ONLY,
    ),
    "omniserve": Dialect(
        media_by_url=True,
        speaks_when_asked=True,
        always={"chat_template_kwargs": {"skip_reasoning": True}},
    ),
    "vllm": Dialect("schema", can_speak=False),
    # Without `modalities`, vLLM-Omni speaks every reply.
    "vllm-omni": Dialect(spoken=_vllm_omni_speech, written=_TEXT_ONLY),
    "llama-server": Dialect("schema", can_speak=False),
}


def known_hearing_limit(model: str) -> float | None:
    return 30 if _CUTS_AT_30_SECONDS.search(model) else None
