"""A study's .env. A process may open several studies, and each has keys of its own."""

import os
from pathlib import Path

from dotenv import dotenv_values

from emo_assets.errors import InputError
from emo_assets.records import digest

# A hash of each name and value that a .env has set. A child process inherits it with them.
_FROM_FILES = "EMO_SET_BY_ENV_FILES"


def use_env_file(folder: Path) -> None:
    """It takes the place of any earlier one. A variable that the user has set outranks it."""
    try:
        values = dotenv_values(folder / ".env", encoding="utf-8-sig")
        _replace_earlier({name: value for name, value in values.items() if value is not None})
    except ValueError:
        raise InputError(f"{folder / '.env'}: not UTF-8 text. Save it again as UTF-8.") from None


def _replace_earlier(values: dict[str, str]) -> None:
    marks = set(os.environ.get(_FROM_FILES, "").split())
    for name, value in list(os.environ.items()) if marks else []:
        if digest(name, value) in marks and values.get(name) != value:
            os.environ.pop(name, None)
    for name, value in values.items():
        if name not in os.environ:
            marks.add(digest(name, value))
            os.environ[_FROM_FILES] = " ".join(marks)
            os.environ[name] = value
