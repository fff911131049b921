"""Keys come from the environment and go nowhere but to their own endpoint."""

import os
import re

from emo_assets.providers.base import Stopped

# A shorter key is a placeholder such as EMPTY, and removing it would damage replies.
_SHORTEST_SECRET = 8


def read_secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise Stopped("no_key", f"{variable} is not set. Put {variable}=... in the study's .env.")
    if not (value.isascii() and value.isprintable()):
        raise Stopped("bad_key", f"{variable} holds characters that no key has. Paste it again.")
    return value


def redact(body: bytes, secret: str | None) -> bytes:
    if secret and len(secret) >= _SHORTEST_SECRET:
        return body.replace(secret.encode(), b"[key]")
    return body


def without_url_signatures(text: str) -> str:
    return re.sub(r"(https?://[^\s?\"']+)\?[^\s\"']+", r"\1", text)


def without_key_fragments(text: str, secret: str | None) -> str:
    """Servers quote the two ends of a key that they refuse."""
    if not secret or len(secret) < _SHORTEST_SECRET:
        return text
    start, end = re.escape(secret[:_SHORTEST_SECRET]), re.escape(secret[-4:])
    return re.sub(rf"{start}[\w*.…-]*|[\w-]*(?:\*+|\.\.\.|…){end}", "[key]", text)
