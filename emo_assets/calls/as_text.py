"""A request and a raw reply as text, for a person to read."""

import re
from collections.abc import Callable
from pathlib import Path

from emo_assets.calls.call import Call
from emo_assets.records import Raw
from emo_assets.store.store import SOUND_SUFFIXES

_ENCODED_SOUND = re.compile(rb"[A-Za-z0-9+/=]{400}[A-Za-z0-9+/=]*+")
_LONGEST_EXCERPT = 16_384
# The others only tell a provider again what the prompt says, or tell two calls apart.
_SENT_OPTIONS = (
    "system",
    "voice",
    "voices",
    "instruction",
    "instructions",
    "pitch",
    "rate",
    "language",
    "categories",
)


def prompt_of(call: Call, named: Callable[[Path], object] = str) -> str:
    request = call.request
    lines = [
        f"[{name}: {request.options[name]}]\n" for name in _SENT_OPTIONS if name in request.options
    ]
    is_list = request.task == "speak" or call.engine.IS_BASELINE
    between = "\n" if is_list else ""
    parts = (p if isinstance(p, str) else f"[{p.kind}: {named(p.path)}]" for p in request.parts)
    questions = request.options.get("questions", {}).values()
    return "".join([*lines, between.join(parts), *questions])


def excerpt_of(raw: Raw) -> str:
    if raw.format.partition("/")[0] in SOUND_SUFFIXES:
        return f"[a sound file of {len(raw.body)} bytes]"
    body = _ENCODED_SOUND.sub(lambda found: b"[%d characters]" % len(found[0]), raw.body)
    return body[:_LONGEST_EXCERPT].decode(errors="replace") + (
        "…" if len(body) > _LONGEST_EXCERPT else ""
    )
