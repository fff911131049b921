"""A model behind a WebSocket. One session is one call, and its events are the raw reply."""

import asyncio
import json
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, ClassVar

from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.engine import Check, Site, Use
from emo_assets.providers.hidden_errors import status_of
from emo_assets.providers.http_client import MAX_REPLY_MB
from emo_assets.providers.http_errors import interpret
from emo_assets.providers.network import connection_failure, is_proxied, moved_stop, proxy_stop
from emo_assets.providers.secrets import read_secret, redact, secrets_of, with_secrets
from emo_assets.records import Raw, Request

# The codes with which a server closes on a request that it will not take.
_STATUS_BY_CODE = {1003: 400, 1007: 400, 1008: 400, 1009: 413, 1013: 429}


class SessionEndpoint(Endpoint):
    DECISIVE = ("model", "params", "speaker")
    # The extra that brings its SDK, and a module of that.
    EXTRA: ClassVar[str]
    MODULE: ClassVar[str]

    speaker: str | None = None

    def require_sdk(self) -> None:
        if not (find_spec(self.MODULE.partition(".")[0]) and find_spec(self.MODULE)):
            command = f'pip install "emo-assets[{self.EXTRA}]"'
            raise Stopped("not_installed", f"kind '{self.kind}' needs: {command}")

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        self.require_sdk()
        yield from super().check(site, use)


class Recording:
    """What has come so far, laid out as an HTTP stream is."""

    def __init__(self) -> None:
        self.body = bytearray()
        # From here on, the call may be billed.
        self.asked_at: float | None = None
        self.first_audio_seconds: float | None = None
        self.is_whole = False

    def begin(self) -> None:
        self.asked_at = time.monotonic()

    def add(self, frame: bytes) -> dict[str, Any]:
        # JSON has a line break only where a space means the same.
        self.body += b"data: " + b" ".join(frame.splitlines()) + b"\n\n"
        if len(self.body) > MAX_REPLY_MB * 1e6:
            detail = f"the reply is over the limit of {MAX_REPLY_MB} MB"
            raise CallFailed("too_large", detail, rejected=True)
        return json.loads(frame)

    def sounded(self) -> None:
        if self.first_audio_seconds is None and self.asked_at:
            self.first_audio_seconds = time.monotonic() - self.asked_at


class Session(Provider):
    def __init__(self, endpoint: SessionEndpoint) -> None:
        endpoint.require_sdk()
        super().__init__(with_secrets(endpoint.params))
        self.endpoint = endpoint
        self.key = read_secret(endpoint.key_variable) if endpoint.key_variable else "none"
        self._secrets = secrets_of(endpoint)
        self.socket_options: Any = {"max_size": MAX_REPLY_MB * 10**6, "close_timeout": 1}
        self.socket_options |= {} if is_proxied(endpoint.base_url) else {"proxy": None}

    async def converse(self, request: Request, recording: Recording) -> None:
        """It sets `is_whole` at the event that ends the reply."""
        raise NotImplementedError

    def decoder(self, request: Request) -> str:
        return self.endpoint.kind

    def answer(self, request: Request) -> Raw:
        recording = Recording()
        try:
            asyncio.run(asyncio.wait_for(self.converse(request, recording), self.endpoint.timeout))
        except Exception as error:
            # A reply that came whole is paid for, however its connection ended.
            if not recording.is_whole:
                raise self._failure(error, recording) from None
        body = self._redacted(bytes(recording.body))
        return Raw(self.decoder(request), body, recording.first_audio_seconds)

    def refusal(self, error: Any, otherwise: int | None = None) -> CallFailed | Stopped:
        """What an error in an event means."""
        words = self._redacted(json.dumps(error, ensure_ascii=False).encode(errors="replace"))
        status = status_of(error)
        return interpret(otherwise if status >= 500 and otherwise else status, {}, words, self.key)

    def _redacted(self, body: bytes) -> bytes:
        for secret in self._secrets:
            body = redact(body, secret)
        return body

    def _failure(self, error: Exception, recording: Recording) -> Exception:
        from websockets import exceptions as sockets

        # An SDK may raise an error of its own in the socket's place.
        if isinstance(error.__context__, sockets.ConnectionClosed):
            error = error.__context__
        if isinstance(error, sockets.ConnectionClosed):
            error = self._closing(error.rcvd)
        if isinstance(error, sockets.InvalidStatus):
            reply = error.response
            if location := reply.headers.get("location"):
                return moved_stop(location)
            words = self._redacted(bytes(reply.body or b""))
            return interpret(reply.status_code, reply.headers, words, self.key)
        if isinstance(error, sockets.ProxyError | sockets.InvalidProxy | ImportError):
            return proxy_stop(
                "cannot carry the session. One of SOCKS needs the package python-socks"
            )
        is_broken = isinstance(error, OSError | sockets.WebSocketException)
        if is_broken and recording.asked_at is None:
            return connection_failure(error, self.endpoint.base_url)
        if isinstance(error, TimeoutError):
            return CallFailed("timeout", "no reply in time. Raise `timeout`.", passing=True)
        # These count as billed, and so does a server's error once the model has begun.
        is_cut = is_broken or isinstance(error, json.JSONDecodeError)
        if is_cut or (recording.asked_at and getattr(error, "cause", None) == "server_error"):
            why = type(error).__name__ if is_cut else error
            return CallFailed("cut_stream", f"the session broke off ({why})", passing=True)
        return error

    def _closing(self, frame: Any) -> Exception:
        if not frame or not frame.reason:
            return ConnectionError()
        is_unknown = "is not found" in frame.reason
        status = 404 if is_unknown else _STATUS_BY_CODE.get(frame.code)
        return self.refusal({"message": frame.reason}, status)
