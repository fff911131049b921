"""One request through the `openai` SDK, with its reply left unparsed."""

import json
import ssl
import threading
from functools import cache
from typing import Any

import httpx2
import openai

from emo_assets.providers.base import Provider
from emo_assets.providers.http_errors import interpret, interpret_transport
from emo_assets.providers.secrets import read_secret, redact
from emo_assets.study.engines import Endpoint

_loading_certificates = threading.Lock()


@cache
def _tls() -> ssl.SSLContext:
    """Shared, since loading the certificates for every lane would delay the first calls."""
    return httpx2.create_ssl_context()


class OpenAIClient(Provider):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint.params)
        self.key = read_secret(endpoint.key_variable) if endpoint.key_variable else None
        with _loading_certificates:
            connection = openai.DefaultHttpxClient(verify=_tls())
        self._client = openai.OpenAI(
            http_client=connection,
            base_url=endpoint.base_url,
            # Given no key, the SDK would send OPENAI_API_KEY to whatever server this is.
            api_key=self.key or "none",
            timeout=endpoint.timeout,
            # The SDK's own retries would be invisible to the daily quota.
            max_retries=0,
        )

    def send(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        try:
            if body is None:
                response = self._client.get(path, cast_to=httpx2.Response)
            else:
                response = self._client.post(path, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            reply = error.response
            raise interpret(reply.status_code, reply.headers, reply.content, self.key) from None
        except openai.APIConnectionError as error:
            raise interpret_transport(error.__cause__ or error) from None
        return redact(response.content, self.key)

    def model_cards(self) -> dict[str, dict[str, Any]]:
        """What the endpoint says that it serves, by name. Asking costs no call."""
        try:
            listed = json.loads(self.send("/models"))["data"]
            return {card["id"].removeprefix("models/"): card for card in listed}
        except (ValueError, LookupError, TypeError):
            return {}

    def close(self) -> None:
        self._client.close()
