"""Errors that arrive with HTTP 200, as gateways and streams send them."""

import json
import re
from collections.abc import Iterator
from typing import Any

_BAD_GATEWAY = 502
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
# Spares the parsing of megabytes of speech.
_WORTH_A_LOOK = [f'"{word}"'.encode() for word in _BROKEN_OFF]
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\xff]")
_SOUND_EVENT = re.compile(
    rb'^data:(?:.*"(?:data|audio)": ?"[^"]|(?=.*"modality": ?"audio").*"content": ?"[^"]).*',
    re.MULTILINE,
)
_STATUS_BY_WORDS = {
    429: re.compile(r"rate.?limit|quota|RESOURCE_EXHAUSTED|too many requests", re.IGNORECASE),
    401: re.compile(r"authentication_error|UNAUTHENTICATED"),
    400: re.compile(r"invalid_request|INVALID_ARGUMENT|context_length|content_filter"),
}


def is_stream(body: bytes) -> bool:
    return body.lstrip().startswith((b"data:", b":", b"event:"))


def stream_payloads(body: bytes) -> Iterator[bytes]:
    payloads = (line[5:].strip() for line in body.splitlines() if line.startswith(b"data:"))
    return (payload for payload in payloads if payload not in (b"", b"[DONE]"))


def first_sound_ends_at(body: bytes) -> int | None:
    """Where the first event of a chat stream that holds speech ends."""
    found = is_stream(body) and _SOUND_EVENT.search(body)
    return found.end() if found else None


def hidden_error(body: bytes, wants_sound: bool = False) -> tuple[int, bytes] | None:
    """The status that it should have come with, and the server's words."""
    # Bare samples may begin with any byte, and soon have one that no text has.
    if wants_sound and _NOT_IN_TEXT.search(body[:4096]):
        return None
    start = body.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    is_json = start in (b"{", b"[")
    if is_json or is_stream(body):
        if any(word in body for word in _WORTH_A_LOOK):
            documents = [body] if is_json else stream_payloads(body)
            if error := next(filter(None, map(_error_in, documents)), None):
                return status_of(error), json.dumps(error, ensure_ascii=False).encode(
                    errors="replace"
                )
        return (_BAD_GATEWAY, body) if wants_sound else None
    is_sound = wants_sound and start not in (b"<", b"")
    return None if is_sound else (_BAD_GATEWAY, body)


def _error_in(document: bytes) -> Any:
    try:
        parsed = json.loads(document)
    except (ValueError, RecursionError):
        return None
    if isinstance(parsed, list) and parsed:
        parsed = parsed[0]
    if not isinstance(parsed, dict):
        return None
    if parsed.get("error") or parsed.get("object") == "error":
        return parsed.get("error") or parsed
    for choice in parsed.get("choices") or []:
        if isinstance(choice, dict) and (
            choice.get("error") or choice.get("finish_reason") in _BROKEN_OFF
        ):
            return choice.get("error") or {"finish_reason": choice["finish_reason"]}
    return None


def status_of(error: Any) -> int:
    for name in ("code", "status", "status_code") if isinstance(error, dict) else []:
        if re.fullmatch(r"[45]\d\d", str(error.get(name))):
            return int(error[name])
    named = (status for status, words in _STATUS_BY_WORDS.items() if words.search(str(error)))
    return next(named, _BAD_GATEWAY)
