"""Hosted voices that follow a tone instruction."""

from typing import Any

from emo_assets.providers.base import CallFailed
from emo_assets.providers.decoding import Undecodable, decode
from emo_assets.providers.http_client import HttpProvider
from emo_assets.records import Raw, Request
from emo_assets.study.engines import GeminiSpeech, SpeechEndpoint


class OpenAISpeech(HttpProvider):
    def __init__(self, endpoint: SpeechEndpoint) -> None:
        super().__init__(endpoint)
        self._model = endpoint.model

    def answer(self, request: Request) -> Raw:
        body = {
            "model": self._model,
            "input": request.text,
            "voice": request.options["voice"],
            "instructions": request.options["instruction"],
            "response_format": "wav",
        }
        return Raw("sound", self.send("/audio/speech", body | self.params, wants_sound=True))


class GeminiVoice(HttpProvider):
    def __init__(self, endpoint: GeminiSpeech) -> None:
        super().__init__(endpoint, key_header="x-goog-api-key")
        self._path = f"/models/{endpoint.model}:generateContent"

    def answer(self, request: Request) -> Raw:
        raw = Raw("gemini", self.send(self._path, self._body(request)))
        if b'"inlineData"' not in raw.body and not _is_final(raw):
            words = " ".join(raw.body[:400].decode(errors="replace").split())
            raise CallFailed("server_error", f"no speech came: {words}", passing=True)
        return raw

    def _body(self, request: Request) -> dict[str, Any]:
        # One for each turn of a whole dialogue.
        voices = request.options.get("voices") or [request.options["voice"]]
        cast = {voice: f"Speaker {n}" for n, voice in enumerate(dict.fromkeys(voices), 1)}
        parts = []
        for text, voice in zip(request.parts, voices, strict=True):
            # An instruction inside the text might be read aloud.
            style = {"style": request.options["instruction"]}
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
