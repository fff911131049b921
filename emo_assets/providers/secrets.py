"""Keys come from the environment and go nowhere but to their own endpoint."""

import json
import os
import re
from collections import defaultdict
from functools import cache
from typing import Any

from emo_assets.providers.base import Stopped
from emo_assets.providers.credentials import SHORTEST_SECRET, VARIABLE
from emo_assets.providers.engine import Engine
from emo_assets.providers.hidden_errors import is_stream, stream_payloads

_MASK = "[key]"
_ESCAPED_LETTER = re.compile(rb"\\u00[3-7]")

# A dict or list, and a key or index of it.
_Place = tuple[Any, Any]


def read_secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise Stopped("no_key", f"{variable} is not set. Put {variable}=... in the study's .env.")
    if not (value.isascii() and value.isprintable()):
        raise Stopped("bad_key", f"{variable} holds characters that no key has. Paste it again.")
    return value


def with_secrets(params: Any) -> Any:
    """`params` as they are sent, with each "${NAME}" read from the environment."""
    if isinstance(params, dict):
        return {name: with_secrets(value) for name, value in params.items()}
    if isinstance(params, list):
        return [with_secrets(value) for value in params]
    is_variable = isinstance(params, str) and VARIABLE.fullmatch(params)
    return read_secret(params[2:-1]) if is_variable else params


def secrets_of(engine: Engine) -> list[str]:
    """Its key and those in its `params`, as far as the environment has them."""
    values = (os.environ.get(name, "").strip() for name in engine.secret_variables)
    return [value for value in values if len(value) >= SHORTEST_SECRET]


def redact(body: bytes, secret: str | None) -> bytes:
    """Removes the key from a reply, however JSON spells it and however a stream cuts it up."""
    if not secret or len(secret) < SHORTEST_SECRET:
        return body
    body = _spellings(secret, _ESCAPED_LETTER.search(body) is not None).sub(_MASK.encode(), body)
    try:
        texts = list(stream_payloads(body)) if is_stream(body) else [body]
        documents = [json.loads(text) for text in texts]
    except (ValueError, RecursionError):
        return body
    runs: dict[str, list[_Place]] = defaultdict(list)
    for document in documents:
        _gather(document, "", runs)
    # Every run must be masked, so this cannot stop at the first.
    if sum(_mask_across(places, secret) for places in runs.values()):
        for text, document in zip(texts, documents, strict=True):
            body = body.replace(text, json.dumps(document).encode(), 1)
    return body


@cache
def _spellings(secret: str, letters_too: bool) -> re.Pattern[bytes]:
    """Few servers escape a letter, and a pattern that allows it is slow on megabytes of speech."""

    def spelt(character: str) -> str:
        plain, code = re.escape(character), f"(?i:{ord(character):02x})"
        is_plain = character.isalnum() and not letters_too
        return plain if is_plain else rf"(?:\\{{0,8}}{plain}|\\{{1,8}}u00{code}|%{code}|&#x{code};)"

    return re.compile("".join(map(spelt, secret)).encode())


def _gather(value: Any, path: str, runs: dict[str, list[_Place]]) -> None:
    """The strings under one name, in order: a reader joins just those."""
    if not isinstance(value, dict | list):
        return
    for name, member in value.items() if isinstance(value, dict) else enumerate(value):
        inner = f"{path}.{name}" if isinstance(name, str) else path
        if isinstance(member, str):
            runs[inner].append((value, name))
        else:
            _gather(member, inner, runs)


def _mask_across(places: list[_Place], secret: str) -> bool:
    joined = "".join(holder[name] for holder, name in places)
    found = [match.span() for match in re.finditer(re.escape(secret), joined)]
    start = 0
    for holder, name in places if found else []:
        text, end = holder[name], start + len(holder[name])
        for first, last in reversed(found):
            if first < end and last > start:
                mask = _MASK if first >= start else ""
                text = text[: max(0, first - start)] + mask + text[last - start :]
        holder[name], start = text, end
    return bool(found)


def without_url_signatures(text: str) -> str:
    return re.sub(r"(https?://[^\s?\"']+)\?[^\s\"']+", r"\1", text)


def without_key_fragments(text: str, secret: str | None) -> str:
    """Servers quote the two ends of a key that they refuse."""
    if not secret or len(secret) < SHORTEST_SECRET:
        return text
    start, end = re.escape(secret[:SHORTEST_SECRET]), re.escape(secret[-4:])
    return re.sub(rf"{start}[\w*.…-]*|[\w-]*(?:\*+|\.\.\.|…){end}", _MASK, text)
