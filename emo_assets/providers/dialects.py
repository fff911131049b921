"""Where "OpenAI-compatible" servers differ. A new dialect is one entry in DIALECTS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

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


def _dashscope_speech(voice: str | None) -> Body:
    # Every generation of Qwen-Omni has this one.
    return {"modalities": _BOTH, "audio": {"voice": voice or "Ethan", "format": "wav"}}


@dataclass(frozen=True)
class Dialect:
    structured: str = "text"
    # In place of `structured`, when the request holds speech.
    structured_after_hearing: str | None = None
    image_format: str = "data-url"
    # Before the base64 of a clip.
    audio_prefix: str = ""
    most_encoded_bytes: int | None = None
    stream_audio: bool = False
    # What speech in a stream must be asked for as, and what its /audio/speech gives.
    streamed_format: str | None = None
    voice_format: str = "wav"
    # The voices that follow an instruction, where the others take one and ignore it.
    obedient_voices: re.Pattern[str] | None = None
    # Past these, it drops the beginning of a prompt without a word.
    context_tokens: int | None = None
    # Its own name for each key of `params` that it would ignore.
    renames: dict[str, str] = field(default_factory=dict)
    # Whether a 429 that speaks of quota is only its limit for a minute.
    quota_passes: bool = False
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


# Its reasoning models refuse a function call, and gpt-audio refuses a response schema.
_OPENAI = Dialect(
    "schema",
    "tool",
    streamed_format="pcm16",
    spoken=_openai_speech,
    written_after_hearing=_TEXT_ONLY,
)
_OLDER_LIMIT = {"max_completion_tokens": "max_tokens"}
DIALECTS = {
    "openai": _OPENAI,
    "openrouter": replace(_OPENAI, stream_audio=True, voice_format="pcm"),
    "dashscope": Dialect(
        audio_prefix="data:;base64,",
        most_encoded_bytes=10_000_000,
        quota_passes=True,
        always={"stream": True},
        spoken=_dashscope_speech,
        written=_TEXT_ONLY,
    ),
    # It ignores `tool_choice`.
    "ollama": Dialect("schema", can_speak=False, context_tokens=4_096, renames=_OLDER_LIMIT),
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
    "vllm-omni": Dialect(
        obedient_voices=re.compile(r"qwen3-tts.*1\.7b", re.IGNORECASE),
        renames=_OLDER_LIMIT,
        spoken=_vllm_omni_speech,
        written=_TEXT_ONLY,
    ),
    "llama-server": Dialect("schema", can_speak=False),
}


class Maker(NamedTuple):
    # A pattern for its host and port.
    address: str
    key_variable: str | None = None
    dialect: str = "openai"
    counts_each_model: bool = False


OPENAI = Maker(r"([\w-]+\.)?api\.openai\.com", "OPENAI_API_KEY")
_MAKERS = [
    OPENAI,
    Maker(r"generativelanguage\.googleapis\.com", "GEMINI_API_KEY", counts_each_model=True),
    Maker(r"dashscope(-intl|-us)?\.aliyuncs\.com", "DASHSCOPE_API_KEY", "dashscope"),
    Maker(r"openrouter\.ai", "OPENROUTER_API_KEY", "openrouter"),
    Maker(r".*:11434", dialect="ollama"),
]


def maker_at(url: str) -> Maker:
    address = urlsplit(url).netloc.lower().removesuffix(":443")
    return next((maker for maker in _MAKERS if re.fullmatch(maker.address, address)), Maker(""))


def known_hearing_limit(model: str) -> float | None:
    return 30 if _CUTS_AT_30_SECONDS.search(model) else None
