"""Hosted voices that follow a tone instruction."""

import httpx2

from emo_assets.providers.base import Provider
from emo_assets.providers.http_errors import interpret, interpret_transport
from emo_assets.providers.openai_client import OpenAIClient
from emo_assets.providers.secrets import read_secret, redact
from emo_assets.records import Raw, Request
from emo_assets.study.engines import GeminiSpeech, SpeechEndpoint


class OpenAISpeech(OpenAIClient):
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
        return Raw("sound", self.send("/audio/speech", body | self.params))


class GeminiVoice(Provider):
    def __init__(self, endpoint: GeminiSpeech) -> None:
        super().__init__(endpoint.params)
        self._key = read_secret(endpoint.key_variable) if endpoint.key_variable else None
        self._url = f"{endpoint.base_url}/models/{endpoint.model}:generateContent"
        headers = {"x-goog-api-key": self._key} if self._key else {}
        self._client = httpx2.Client(headers=headers, timeout=endpoint.timeout)

    def answer(self, request: Request) -> Raw:
        # An instruction inside the text might be read aloud.
        part = {"text": request.text, "speech_metadata": {"style": request.options["instruction"]}}
        config = {
            "responseModalities": ["AUDIO"],
            "speechConfig": {"voiceConfig": {"voice": request.options["voice"]}},
        }
        body = {
            "contents": [{"role": "user", "parts": [part]}],
            "generationConfig": config | self.params,
        }
        try:
            reply = self._client.post(self._url, json=body)
        except httpx2.TransportError as error:
            raise interpret_transport(error) from None
        if not reply.is_success:
            raise interpret(reply.status_code, reply.headers, reply.content, self._key)
        return Raw("gemini", redact(reply.content, self._key))

    def close(self) -> None:
        self._client.close()
