"""One request to an endpoint, with its reply left unparsed and its failures told apart."""

import json
import os
import queue
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import httpx2
from pydantic_core import to_json

from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.credentials import VARIABLE
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.hidden_errors import first_sound_ends_at, hidden_error
from emo_assets.providers.http_errors import interpret
from emo_assets.providers.network import (
    connection_failure,
    is_proxied,
    moved_stop,
    own_headers,
    proxy_stop,
)
from emo_assets.providers.secrets import read_secret, redact, secrets_of, with_secrets
from emo_assets.records import Raw

_CONNECT_SECONDS = 20
MAX_REPLY_MB = 300
_MOST_REDIRECTS = 5
_LAST_EVENT = re.compile(rb"\ndata: ?\[DONE\]\s*$")
_loading_certificates = threading.Lock()

# Sends a request, and gives its response before the body is read.
Sending = Callable[[], AbstractContextManager[httpx2.Response]]


class Received(NamedTuple):
    response: httpx2.Response
    content: bytes
    # For each chunk: the bytes so far, and the seconds since the request began.
    arrivals: list[tuple[int, float]]

    @property
    def first_audio_seconds(self) -> float | None:
        if end := first_sound_ends_at(self.content):
            return next(seconds for size, seconds in self.arrivals if size >= end)
        return None


@cache
def _tls(bundle: str | None) -> ssl.SSLContext:
    """Shared, since loading the certificates for every lane would delay the first calls."""
    return httpx2.create_ssl_context()


def new_client(url: str, **options: Any) -> httpx2.Client:
    with _loading_certificates:
        options |= {"verify": _tls(os.environ.get("SSL_CERT_FILE")), "trust_env": is_proxied(url)}
    try:
        return httpx2.Client(max_redirects=_MOST_REDIRECTS, **options)
    except (ValueError, httpx2.InvalidURL):
        raise proxy_stop("has an address that is none of http://, https:// or socks5://") from None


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
    started = time.monotonic()
    arrivals: list[tuple[int, float]] = []
    responses: list[httpx2.Response] = []
    chunks: list[bytes] = []
    ending: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def request() -> None:
        try:
            with sending() as response:
                responses.append(response)
                size, tail = 0, b""
                for chunk in response.iter_bytes():
                    if (elapsed := time.monotonic() - started) > seconds:
                        return
                    if (size := size + len(chunk)) > MAX_REPLY_MB * 1e6:
                        detail = f"the reply is over the limit of {MAX_REPLY_MB} MB"
                        raise CallFailed("too_large", detail, rejected=True)
                    arrivals.append((size, elapsed))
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
    return Received(responses[0], content, arrivals)


def _is_whole_json(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content), dict)
    except (ValueError, RecursionError):
        return False


def _transport_failure(error: httpx2.RequestError, url: str) -> CallFailed | Stopped:
    """Its message can quote a header, so only its type is kept."""
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return connection_failure(error, url)
    if isinstance(error, httpx2.ProxyError):
        return proxy_stop("refused the connection")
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
        self._base_url, self._timeout = endpoint.host, endpoint.timeout
        self._query = "".join(endpoint.base_url.partition("?")[1:])
        self._quota_passes = endpoint.quirks.quota_passes
        self._key = read_secret(endpoint.key_variable) if endpoint.key_variable else None
        self._headers = own_headers(endpoint)
        has_own_key = bool(VARIABLE.search(str(endpoint.headers)))
        if key_header:
            self._headers |= {key_header: self._key} if self._key else {}
        elif "authorization" not in map(str.lower, self._headers) and (
            self._key or not has_own_key
        ):
            # Some servers want the header, whatever is in it.
            self._headers["Authorization"] = f"Bearer {self._key or 'none'}"
        # A redirect to another host loses a bearer token, but would carry any other header.
        follows = not key_header and not has_own_key
        self.client = new_client(self._base_url, headers=self._headers, follow_redirects=follows)

    def send(self, path: str, body: object = None) -> bytes:
        url = self._base_url + path + self._query
        return self.receive(plain_request(self.client, url, body, self._timeout), "").body

    def receive(self, sending: Sending, form: str) -> Raw:
        """`form` names the decoder."""
        try:
            received = fetch(sending, self._timeout)
        except httpx2.RequestError as error:
            raise _transport_failure(error, self._base_url) from None
        response, content, _ = received
        self._refuse_detours(response, content)
        for secret in self._secrets:
            content = redact(content, secret)
        told = partial(interpret, secret=self._key, quota_passes=self._quota_passes)
        if not response.is_success:
            raise told(response.status_code, response.headers, content)
        if error_in_reply := hidden_error(content, wants_sound=form == "sound"):
            status, words = error_in_reply
            raise told(status, response.headers, words, came_as=response.status_code)
        return Raw(form, content, received.first_audio_seconds)

    def _refuse_detours(self, response: httpx2.Response, content: bytes) -> None:
        """Neither a redirect that drops the request's body nor a proxy's page is about the item."""
        dropping = [step for step in response.history if step.status_code in (301, 302)]
        if dropping or response.is_redirect:
            raise moved_stop([*dropping, response][0].headers.get("location", "another address"))
        is_barred = response.status_code == 403 and self._base_url.startswith("http:")
        if response.status_code == 407 or (
            is_barred and is_proxied(self._base_url) and not _is_whole_json(content)
        ):
            raise proxy_stop(f"answered HTTP {response.status_code}")

    def model_cards(self) -> dict[str, dict[str, Any]]:
        """What the endpoint says that it serves, by name. Asking costs no call."""
        try:
            listed = json.loads(self.send("/models"))["data"]
            return {card["id"].removeprefix("models/"): card for card in listed}
        except (ValueError, LookupError, TypeError):
            return {}

    def close(self) -> None:
        self.client.close()


def only_these_headers(sdk: Any, headers: dict[str, str]) -> dict[str, Any]:
    """The `openai` SDK takes headers from the environment, and would send them to any host."""
    import openai

    kept = {"accept", "content-type", "user-agent", *map(str.lower, headers)}
    unwanted = [
        name for name in (*sdk.default_headers, "Authorization") if name.lower() not in kept
    ]
    return dict.fromkeys(unwanted, openai.omit) | headers


class OpenAIProvider(HttpProvider):
    """Calls through the `openai` SDK, with the reply's bytes kept and no retry of its own."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        super().__init__(endpoint)
        self._errors = openai.APIStatusError, openai.APIConnectionError
        self.sdk = openai.OpenAI(
            api_key=self._key or "none",
            base_url=endpoint.host,
            default_query=endpoint.query,
            max_retries=0,
            timeout=_timeout(endpoint.timeout),
            http_client=self.client,
        )
        self._sdk_headers = only_these_headers(self.sdk, self._headers)

    def call(self, create: Callable[..., Any], body: dict[str, Any], *required: str) -> Sending:
        """`create` is a method under `with_streaming_response`, with its `required` arguments."""
        named = {name: body[name] for name in required}
        # Servers take keys that the SDK does not know.
        others = {name: value for name, value in body.items() if name not in required}

        @contextmanager
        def opened() -> Iterator[httpx2.Response]:
            with create(**named, extra_body=others, extra_headers=self._sdk_headers) as reply:
                yield reply.http_response

        return partial(self._sent, opened)

    def post(self, path: str, body: dict[str, Any]) -> Sending:
        """For a body with megabytes of speech, which the SDK would be slow to write as JSON."""
        options: Any = {"headers": self._sdk_headers}
        post = partial(self.sdk.post, path, cast_to=httpx2.Response, options=options, stream=True)
        content = to_json(body)
        return partial(self._sent, lambda: closing(post(content=content)))

    @contextmanager
    def _sent(self, sending: Sending) -> Iterator[httpx2.Response]:
        refused, unreached = self._errors
        try:
            with sending() as response:
                yield response
        except refused as error:
            yield error.response
        except unreached as error:
            raise error.__cause__ or error from None
