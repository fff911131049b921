"""The rating page and what it is given, which names no model."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from emo_assets.names import rater_name
from emo_assets.people.votes import Ballot
from emo_assets.records import Media, transcript

_FOLDER = Path(__file__).parent
_LONGEST_NAME = 60


def page(packet: dict[str, Any] | None = None) -> bytes:
    """One file. Without a packet in it, it asks the server."""
    html, script = ((_FOLDER / f"rating.{kind}").read_text("utf-8") for kind in ("html", "js"))
    data = json.dumps(packet).replace("<", "\\u003c")
    return f"{html}<script>\nconst PACKET = {data};\n{script}</script>\n</html>\n".encode()


def item(ballot: Ballot, viewer: str, address: Callable[[int, Media], str]) -> dict[str, Any]:
    # A listener gets no text, just as an audio judge gets none.
    replies = [
        {"audio": address(place, side.audio)} if side.audio else {"text": side.text}
        for place, side in enumerate(ballot.as_shown_to(viewer))
    ]
    dialogue = transcript(ballot.dialogue.turns_for("respond"))
    about = {"id": ballot.key, "situation": ballot.dialogue.situation, "dialogue": dialogue}
    return about | {"replies": replies}


def checked_name(typed: str) -> str:
    rater = rater_name(typed)
    if not 0 < len(rater) <= _LONGEST_NAME:
        raise ValueError(f"Give a name of up to {_LONGEST_NAME} characters.")
    return rater


def checked_choices(choices: dict[str, str], axes: Collection[str]) -> dict[str, str]:
    if set(choices) != set(axes) or any(c not in ("1", "2", "tie") for c in choices.values()):
        raise ValueError("Give 1, 2 or tie for every axis.")
    return {axis: choices[axis] for axis in axes}
