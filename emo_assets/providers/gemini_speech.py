"""Gemini's voices, which follow a tone and can speak a whole dialogue at once."""

import re
from typing import Any, Literal

from emo_assets.providers.base import CallFailed
from emo_assets.providers.decoding import Undecodable, decode
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.engine import Site, Voices
from emo_assets.providers.http_client import HttpProvider
from emo_assets.records import Raw, Request

_BROKEN_OFF = re.compile(rb'"finishReason":\s*"(OTHER|CONTINUATION)"')


class GeminiSpeech(Endpoint):
    ROLES = ("voice",)
    DECISIVE = ("model", "params")

    kind: Literal["gemini-tts"]
    base_url: str = "https://generativelanguage.googleapis.com/v1beta"
    model: str = "gemini-3.8-flash-tts"
    voices: Voices = ["Kore", "Puck"]
    whole_dialogue: bool = False

    @property
    def speaks_whole_dialogues(self) -> bool:
        return self.whole_dialogue

    @property
    def listing_url(self) -> str:
        return f"{self.host}/openai"

    def connect(self, site: Site) -> "GeminiVoice":
        return GeminiVoice(self)


class GeminiVoice(HttpProvider):
    def __init__(self, endpoint: GeminiSpeech) -> None:
        super().__init__(endpoint, key_header="x-goog-api-key")
        self._path = f"/models/{endpoint.model}:generateContent"

    def answer(self, request: Request) -> Raw:
        raw = Raw("gemini", self.send(self._path, self._body(request)))
        if b'"inlineData"' not in raw.body and not _is_final(raw):
            words = " ".join(raw.body[:400].decode(errors="replace").split())
            raise CallFailed("server_error", f"no speech came: {words}", passing=True)
        if _BROKEN_OFF.search(raw.body):
            raise CallFailed("cut_stream", "the speech broke off before its end", passing=True)
        return raw

    def _body(self, request: Request) -> dict[str, Any]:
        # One for each turn of a whole dialogue.
        voices = request.options.get("voices") or [request.options["voice"]]
        cast = {voice: f"Speaker {n}" for n, voice in enumerate(dict.fromkeys(voices), 1)}
        styles = request.options.get("instructions") or [request.options["instruction"]] * len(
            voices
        )
        parts = []
        for text, voice, instruction in zip(request.parts, voices, styles, strict=True):
            # An instruction inside the text might be read aloud.
            style = {"style": instruction}
            speaker = {"speaker": cast[voice]} if len(cast) > 1 else {}
            parts.append({"text": text, "speech_metadata": speaker | style})
        speech: dict[str, Any] = {"voiceConfig": {"voice": voices[0]}}
        if len(cast) > 1:
            roles = [{"speaker": name, "voiceConfig": {"voice": v}} for v, name in cast.items()]
            speech = {"multiSpeakerVoiceConfig": {"speakerVoiceConfigs": roles}}
        config = {"responseModalities": ["AUDIO"], "speechConfig": speech}
        return {
            "contents": [{"role": "user", "parts": parts}],
            "generationConfig": config | self.params,
        }


def _is_final(silence: Raw) -> bool:
    """Gemini sometimes answers with nothing and no reason, and speaks when it is asked again."""
    try:
        reply = decode(silence)
    except Undecodable:
        return False
    return reply.refused or reply.truncated
