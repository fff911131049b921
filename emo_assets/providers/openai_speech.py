"""A hosted voice behind OpenAI's speech API."""

from typing import Literal

from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.engine import Count, Site, Voices
from emo_assets.providers.http_client import OpenAIProvider
from emo_assets.records import Raw, Request


class SpeechEndpoint(Endpoint):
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


class OpenAISpeech(OpenAIProvider):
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
        create = self.sdk.audio.speech.with_streaming_response.create
        sending = self.call(create, body | self.params, "model", "input", "voice")
        return Raw("sound", self.receive(sending, wants_sound=True))
