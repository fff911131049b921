"""The rating page and what it is given, which names no model."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from emo_assets.names import rater_name
from emo_assets.people.ballots import VERDICTS, Ballot, Showing
from emo_assets.people.draw import Draw
from emo_assets.records import Media
from emo_assets.translation import LANGUAGES, phrases

_FOLDER = Path(__file__).parent
_LONGEST_NAME = 60


def page(draw: Draw, packet: dict[str, Any] | None = None) -> bytes:
    """One file. Without a packet in it, it asks the server."""
    html, script = ((_FOLDER / f"rating.{kind}").read_text("utf-8") for kind in ("html", "js"))
    language = draw.grid.study.wording
    spoken = {
        code: {"name": name, "phrases": phrases(code, "rating")} for code, name in LANGUAGES.items()
    }
    if language.phrases:
        own = spoken.get(language.code, {"name": language.name})
        spoken[language.code] = own | {
            "phrases": phrases(language.code, "rating") | language.phrases
        }
    constants = {"PAGE": {"task": draw.TASK, "language": language.code, "languages": spoken}}
    lines = [
        f"const {name} = {json.dumps(value)};".replace("<", "\\u003c")
        for name, value in {**constants, "PACKET": packet}.items()
    ]
    return "\n".join([f"{html}<script>", *lines, f"{script}</script>", "</html>\n"]).encode()


def item(ballot: Ballot, viewer: str, address: Callable[[int, Media], str]) -> dict[str, Any]:
    replies = [
        {part.kind: address(place, part)} if isinstance(part, Media) else {"text": part}
        for place, part in enumerate(ballot.parts(viewer))
    ]
    return {"id": ballot.key} | ballot.context | {"replies": replies}


def checked_name(typed: str) -> str:
    rater = rater_name(typed)
    if not 0 < len(rater) <= _LONGEST_NAME:
        raise ValueError(f"Give a name of up to {_LONGEST_NAME} characters.")
    return rater


def checked_choices(
    choices: dict[str, str], axes: Collection[str], entry: Showing
) -> dict[str, str]:
    allowed = entry.get("allowed", VERDICTS)
    if set(choices) != set(axes) or any(choice not in allowed for choice in choices.values()):
        raise ValueError("Answer every row.")
    return {axis: choices[axis] for axis in axes}
