"""One request to an endpoint, with its reply left unparsed and its failures told apart."""

import json
import os
import queue
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import httpx2

from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.hidden_errors import hidden_error
from emo_assets.providers.http_errors import interpret
from emo_assets.providers.secrets import read_secret, redact, secrets_of, with_secrets

_CONNECT_SECONDS = 20
_MAX_REPLY_MB = 300
_MOST_REDIRECTS = 5
_LAST_EVENT = re.compile(rb"\ndata: ?\[DONE\]\s*$")
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_loading_certificates = threading.Lock()

Received = tuple[httpx2.Response, bytes]
# Sends a request, and gives its response before the body is read.
Sending = Callable[[], AbstractContextManager[httpx2.Response]]


@cache
def _tls() -> ssl.SSLContext:
    """Shared, since loading the certificates for every lane would delay the first calls."""
    return httpx2.create_ssl_context()


def new_client(**options: Any) -> httpx2.Client:
    with _loading_certificates:
        return httpx2.Client(verify=_tls(), max_redirects=_MOST_REDIRECTS, **options)


def _timeout(seconds: float) -> httpx2.Timeout:
    return httpx2.Timeout(seconds, connect=min(seconds / 2, _CONNECT_SECONDS))


def plain_request(client: httpx2.Client, url: str, body: object, seconds: float) -> Sending:
    """A POST, or without `body` a GET."""
    if body is None:
        return partial(client.stream, "GET", url, timeout=_timeout(seconds))
    return partial(client.stream, "POST", url, json=body, timeout=_timeout(seconds))


def fetch(sending: Sending, seconds: float) -> Received:
    """A request that takes at most `seconds` in all.

    httpx bounds only each wait for a byte, so the request gets a thread that can be left behind.
    """
    deadline = time.monotonic() + seconds
    responses: list[httpx2.Response] = []
    chunks: list[bytes] = []
    ending: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def request() -> None:
        try:
            with sending() as response:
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


def _transport_failure(error: httpx2.RequestError) -> CallFailed | Stopped:
    """Its message can quote a header, so only its type is kept."""
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return CallFailed("unreachable", "could not connect to the endpoint", passing=True)
    if isinstance(error, httpx2.TooManyRedirects):
        return Stopped("redirect_loop", "the endpoint redirects in a loop. Correct base_url.")
    if isinstance(error, httpx2.TimeoutException):
        return CallFailed("timeout", "no reply in time. Raise `timeout`.", passing=True)
    return CallFailed("cut_stream", f"the connection broke ({type(error).__name__})", passing=True)


class HttpProvider(Provider):
    def __init__(self, endpoint: Endpoint, key_header: str | None = None) -> None:
        """The key is sent as a bearer token, or else in `key_header`."""
        super().__init__(with_secrets(endpoint.params))
        self._secrets = secrets_of(endpoint)
        self._base_url = endpoint.base_url
        self._timeout = endpoint.timeout
        self._key = read_secret(endpoint.key_variable) if endpoint.key_variable else None
        if key_header:
            self._headers = {key_header: self._key} if self._key else {}
        else:
            # Some servers want the header, whatever is in it.
            self._headers = {"Authorization": f"Bearer {self._key or 'none'}"}
        if urlsplit(endpoint.base_url).hostname == "api.openai.com":
            account = {h: os.environ[v] for h, v in _OPENAI_ACCOUNT.items() if os.environ.get(v)}
            self._headers |= account
        # A redirect to another host loses a bearer token, but would carry any other header.
        self.client = new_client(headers=self._headers, follow_redirects=not key_header)

    def send(self, path: str, body: object = None) -> bytes:
        return self.receive(plain_request(self.client, self._base_url + path, body, self._timeout))

    def receive(self, sending: Sending, wants_sound: bool = False) -> bytes:
        try:
            response, content = fetch(sending, self._timeout)
        except httpx2.RequestError as error:
            raise _transport_failure(error) from None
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


class OpenAIProvider(HttpProvider):
    """Calls through the `openai` SDK, with the reply's bytes kept and no retry of its own."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        super().__init__(endpoint)
        self._errors = openai.APIStatusError, openai.APIConnectionError
        self.sdk = openai.OpenAI(
            api_key=self._key or "none",
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=_timeout(endpoint.timeout),
            http_client=self.client,
        )
        # The SDK takes headers from the environment, and would send them to any host.
        plain = ("accept", "content-type", "user-agent")
        unwanted = [name for name in self.sdk.default_headers if name.lower() not in plain]
        self._sdk_headers = dict.fromkeys(unwanted, openai.omit) | self._headers

    def call(self, create: Callable[..., Any], body: dict[str, Any], *required: str) -> Sending:
        """`create` is a method under `with_streaming_response`, with its `required` arguments."""
        named = {name: body[name] for name in required}
        # Servers take keys that the SDK does not know.
        others = {name: value for name, value in body.items() if name not in required}
        refused, unreached = self._errors

        @contextmanager
        def sending() -> Iterator[httpx2.Response]:
            try:
                with create(**named, extra_body=others, extra_headers=self._sdk_headers) as reply:
                    yield reply.http_response
            except refused as error:
                yield error.response
            except unreached as error:
                raise error.__cause__ or error from None

        return sending
