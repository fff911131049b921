"""Errors that reach the user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

# The exit codes of `emo`.
BAD_INPUT = 2
WORK_LEFT = 3

_MOST_LISTED = 40


class InputError(Exception):
    """Something the user gave is wrong. The message names the file, the place and the fix."""


class WorkLeft(Exception):
    """A command could not finish, through no fault of its input. What it stored is kept."""


class StudyMoved(WorkLeft):
    def __init__(self, folder: object) -> None:
        super().__init__(
            f"{folder} was moved or removed during the run, and every answer so far went with it: "
            "run again from its new place."
        )


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: its nearest known one, or else all of them."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    listed = ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {listed}."
