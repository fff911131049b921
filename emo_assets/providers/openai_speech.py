"""A hosted voice behind OpenAI's speech API."""

from collections.abc import Iterator
from typing import Literal

from emo_assets.providers.endpoint import CompatibleEndpoint
from emo_assets.providers.engine import Check, Count, Site, Use, Voices
from emo_assets.providers.http_client import OpenAIProvider
from emo_assets.records import Raw, Request


class SpeechEndpoint(CompatibleEndpoint):
    ROLES = ("voice",)
    DECISIVE = ("model", "params")

    kind: Literal["openai-speech"]
    voices: Voices = ["coral", "ash"]
    # Of a server that sends bare samples. None: 24,000, as OpenAI's are.
    pcm_rate: Count | None = None

    @property
    def bare_sample_rate(self) -> int | None:
        return self.pcm_rate

    def connect(self, site: Site) -> "OpenAISpeech":
        return OpenAISpeech(self)

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        if self.quirks.obedient_voices and not self.quirks.obedient_voices.search(self.model):
            finding = "this voice may take a tone's instruction and ignore it"
            yield Check("warning", finding, "Listen to `emo try`, or serve a 1.7B Qwen3-TTS.")
        yield from super().check(site, use)


class OpenAISpeech(OpenAIProvider):
    def __init__(self, endpoint: SpeechEndpoint) -> None:
        super().__init__(endpoint)
        self._model, self._format = endpoint.model, endpoint.quirks.voice_format

    def answer(self, request: Request) -> Raw:
        body = {
            "model": self._model,
            "input": request.text,
            "voice": request.options["voice"],
            "instructions": request.options["instruction"],
            "response_format": self._format,
        }
        create = self.sdk.audio.speech.with_streaming_response.create
        sending = self.call(create, body | self.params, "model", "input", "voice")
        return self.receive(sending, "sound")
