"""One request to an endpoint, with its reply left unparsed and its failures told apart."""

import json
import os
import queue
import re
import ssl
import threading
import time
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_core import to_json

from emo_assets.providers.base import CallFailed, Provider
from emo_assets.providers.hidden_errors import hidden_error
from emo_assets.providers.http_errors import interpret, interpret_transport
from emo_assets.providers.secrets import read_secret, redact, secrets_of, with_secrets
from emo_assets.study.engines import Endpoint

_CONNECT_SECONDS = 20
_MAX_REPLY_MB = 300
_MOST_REDIRECTS = 5
_LAST_EVENT = re.compile(rb"\ndata: ?\[DONE\]\s*$")
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_loading_certificates = threading.Lock()

Received = tuple[httpx2.Response, bytes]


@cache
def _tls() -> ssl.SSLContext:
    """Shared, since loading the certificates for every lane would delay the first calls."""
    return httpx2.create_ssl_context()


def new_client(**options: Any) -> httpx2.Client:
    with _loading_certificates:
        return httpx2.Client(verify=_tls(), max_redirects=_MOST_REDIRECTS, **options)


def fetch(client: httpx2.Client, url: str, body: object, seconds: float) -> Received:
    """A POST, or without `body` a GET, that takes at most `seconds` in all.

    httpx bounds only each wait for a byte, so the request gets a thread that can be left behind.
    """
    deadline = time.monotonic() + seconds
    timeout = httpx2.Timeout(seconds, connect=min(seconds / 2, _CONNECT_SECONDS))
    responses: list[httpx2.Response] = []
    chunks: list[bytes] = []
    ending: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def request() -> None:
        try:
            # On megabytes of speech, it is several times as fast as the module json.
            method, sent = ("GET", None) if body is None else ("POST", to_json(body))
            headers = {"Content-Type": "application/json"} if sent else {}
            with client.stream(
                method, url, content=sent, headers=headers, timeout=timeout
            ) as response:
                responses.append(response)
                size, tail = 0, b""
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        return
                    if (size := size + len(chunk)) > _MAX_REPLY_MB * 1e6:
                        detail = f"the reply is over the limit of {_MAX_REPLY_MB} MB"
                        raise CallFailed("too_large", detail, rejected=True)
                    chunks.append(chunk)
                    # Some servers leave the connection open after their last event.
                    if _LAST_EVENT.search(tail := (tail + chunk[-64:])[-64:]):
                        break
            ending.put(None)
        except Exception as error:
            ending.put(error)

    threading.Thread(target=request, daemon=True).start()
    try:
        error = ending.get(timeout=seconds)
    except queue.Empty:
        error = httpx2.ReadTimeout("the whole call took too long")
    content = b"".join(chunks.copy())
    # A reply that came whole is paid for, however its connection ended.
    if error and not (isinstance(error, httpx2.RequestError) and _is_whole_json(content)):
        raise error
    return responses[0], content


def _is_whole_json(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content), dict)
    except (ValueError, RecursionError):
        return False


class HttpProvider(Provider):
    def __init__(self, endpoint: Endpoint, key_header: str | None = None) -> None:
        """The key is sent as a bearer token, or else in `key_header`."""
        super().__init__(with_secrets(endpoint.params))
        self._secrets = secrets_of(endpoint)
        self._base_url = endpoint.base_url
        self._timeout = endpoint.timeout
        self._key = read_secret(endpoint.key_variable) if endpoint.key_variable else None
        if key_header:
            headers = {key_header: self._key} if self._key else {}
        else:
            # Some servers want the header, whatever is in it.
            headers = {"Authorization": f"Bearer {self._key or 'none'}"}
        if urlsplit(endpoint.base_url).hostname == "api.openai.com":
            headers |= {h: os.environ[v] for h, v in _OPENAI_ACCOUNT.items() if os.environ.get(v)}
        # A redirect to another host loses a bearer token, but would carry any other header.
        self.client = new_client(headers=headers, follow_redirects=not key_header)

    def send(self, path: str, body: object = None, wants_sound: bool = False) -> bytes:
        try:
            response, content = fetch(self.client, self._base_url + path, body, self._timeout)
        except httpx2.RequestError as error:
            raise interpret_transport(error) from None
        for secret in self._secrets:
            content = redact(content, secret)
        if not response.is_success:
            raise interpret(response.status_code, response.headers, content, self._key)
        if error_in_reply := hidden_error(content, wants_sound):
            status, words = error_in_reply
            raise interpret(status, response.headers, words, self._key, response.status_code)
        return content

    def model_cards(self) -> dict[str, dict[str, Any]]:
        """What the endpoint says that it serves, by name. Asking costs no call."""
        try:
            listed = json.loads(self.send("/models"))["data"]
            return {card["id"].removeprefix("models/"): card for card in listed}
        except (ValueError, LookupError, TypeError):
            return {}

    def close(self) -> None:
        self.client.close()
