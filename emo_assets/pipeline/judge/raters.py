"""Who has voted, and the pseudonym that stands for each in all that leaves the study."""

import hashlib
import json
import re
from functools import partial
from itertools import count
from pathlib import Path

from emo_assets.errors import InputError
from emo_assets.names import rater_name
from emo_assets.records import digest
from emo_assets.store.imports import imported_files
from emo_assets.store.migrate import PSEUDONYMS
from emo_assets.store.store import Store
from emo_assets.study.schema import Study

_PSEUDONYM = re.compile(r"P[1-9]\d*")
_RATER = re.compile(rb'"rater": ?("(?:[^"\\]|\\.)*")')


def pseudonyms(store: Store) -> dict[str, str]:
    """By rater. One that was given is never changed, and never given to another."""
    names = _raters(store)
    if not names:
        return {}
    given = dict(store.notes.get(PSEUDONYMS, {}))
    new = sorted(names - given.keys(), key=lambda name: hashlib.md5(name.encode()).hexdigest())
    # A rater who has one already, as in an export, keeps it.
    for name in new:
        if _PSEUDONYM.fullmatch(name) and name not in given.values():
            given[name] = name
    taken = set(given.values())
    free = (f"P{number}" for number in count(1) if f"P{number}" not in taken)
    for name in new:
        given[name] = given.get(name) or next(free)
    return {name: given[name] for name in sorted(given)}


def keep_pseudonyms(store: Store) -> None:
    """The caller holds the lock on the tables, which are about to show them."""
    if given := pseudonyms(store):
        store.derive(PSEUDONYMS, given.copy, durable=True, holds=lambda kept: kept == given)


def excluded_raters(store: Store, study: Study) -> list[str]:
    """An entry of `exclude_raters` is a name, or else a pseudonym."""
    if not study.exclude_raters or not (given := pseudonyms(store)):
        return []
    excluded = []
    for entry in study.exclude_raters:
        wanted = rater_name(entry)
        named = [name for name in given if rater_name(name) == wanted]
        named = named or [name for name, alias in given.items() if alias.casefold() == wanted]
        if not named:
            known = ", ".join(f"{name} ({alias})" for name, alias in list(given.items())[:20])
            raise InputError(
                f"{study.file}: exclude_raters: no rater is called '{entry}'. There are: {known}."
            )
        excluded += named
    return excluded


def _raters(store: Store) -> set[str]:
    names = {vote["rater"] for vote in store.votes.values()}
    for file in imported_files(store):
        stat = file.stat()
        key = digest("raters", file.name, stat.st_size, stat.st_mtime_ns)
        names.update(store.derive(key, partial(_raters_in, file)))
    return names


def _raters_in(file: Path) -> list[str]:
    return sorted(json.loads(name) for name in set(_RATER.findall(file.read_bytes())))
