"""Ears behind OpenAI's transcription route."""

from typing import Literal

from emo_assets.providers.base import CallFailed
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.engine import Site
from emo_assets.providers.http_client import OpenAIProvider
from emo_assets.records import Raw, Request


class TranscriptionEndpoint(Endpoint):
    ROLES = ("ears",)
    DECISIVE = ("model", "params")

    kind: Literal["openai-transcription"]

    def connect(self, site: Site) -> "Transcriber":
        return Transcriber(self)


class Transcriber(OpenAIProvider):
    def __init__(self, endpoint: TranscriptionEndpoint) -> None:
        super().__init__(endpoint)
        self._model = endpoint.model

    def answer(self, request: Request) -> Raw:
        body = {
            "model": self._model,
            # The file's own name would give its dialogue and variant away.
            "file": ("speech.wav", request.media[0].path.read_bytes(), "audio/wav"),
            "language": request.options.get("language", "ko"),
            "response_format": "json",
        }
        create = self.sdk.audio.transcriptions.with_streaming_response.create
        raw = self.receive(self.call(create, body | self.params, "model", "file"), "transcript")
        if not raw.body.rstrip().endswith(b"}"):
            raise CallFailed("cut_stream", "the reply ended early", passing=True)
        return raw
