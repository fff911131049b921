"""What must not leave the machine: credentials, paths, raters' names and removed dialogues."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from emo_assets.names import is_path, without_folders
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.raters import pseudonyms
from emo_assets.providers.engine import Engine
from emo_assets.providers.secrets import secrets_of

_PATH = re.compile(r"(?<![\w:/.~\]-])(/[A-Za-z0-9_.-]+)/(?:[\w.@+-]+/)*(?=[\w.@+-])")


class Cleaner:
    def __init__(self, grid: Grid, removed_replies: Iterable[str]) -> None:
        study = grid.study
        self.pseudonyms = pseudonyms(grid.store)
        hidden = {f"{Path.home()}/": "~/"}
        for path in _paths(grid):
            hidden[path] = without_folders(path)
        hidden |= {f"{study.file.parent}/": "", str(study.data_path): "data"}
        hidden |= dict.fromkeys(removed_replies, "[a reply from a removed dialogue]")
        for engine in _engines_in(study):
            hidden |= dict.fromkeys(secrets_of(engine), "[key]")
        self._hidden: dict[str, str] = {}
        # The longest first, or a folder's name would hide only the beginning of a path.
        for private in sorted((text for text in hidden if len(text) > 2), key=len, reverse=True):
            # A raw reply is JSON itself.
            for spelt in (private, json.dumps(private)[1:-1]):
                self._hidden[spelt] = hidden[private]
        self._by_folded = {name.casefold(): alias for name, alias in self.pseudonyms.items()}
        names = sorted(self.pseudonyms, key=len, reverse=True)
        named = [_pattern_of(name) for name in names if self.pseudonyms[name] != name]
        self._names = re.compile("|".join(named) or "(?!)", re.IGNORECASE)

    def cleaned(self, value: Any, of_names: bool = False) -> Any:
        """Names are looked for only `of_names`: a dialogue may speak of another Minsu."""
        if isinstance(value, dict):
            return {name: self.cleaned(member, of_names) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.cleaned(member, of_names) for member in value]
        if not isinstance(value, str | Path):
            return value
        text = str(value)
        for private, public in self._hidden.items():
            text = text.replace(private, public)
        if "/" in text:
            text = _PATH.sub(lambda found: "" if _is_folder(found[1]) else found[0], text)
        return self._names.sub(self._pseudonym, text) if of_names else text

    def _pseudonym(self, found: re.Match[str]) -> str:
        return self.pseudonyms.get(found[0]) or self._by_folded.get(found[0].casefold(), "[rater]")


def _pattern_of(name: str) -> str:
    """A very short name is any word's, and so is taken only alone or in quotes."""
    if len(name.encode()) < 3 or len(name) < 2:
        return rf"(?:^{re.escape(name)}$|(?<='){re.escape(name)}(?='))"
    return rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"


@cache
def _is_folder(path: str) -> bool:
    return Path(path).is_dir()


def _paths(grid: Grid) -> Iterator[str]:
    """Those that are known by name, and may hold spaces or be a server's."""
    named = list(_strings_in(grid.study.model_dump(mode="json", exclude={"file"})))
    for entry, engine in grid.study.engines():
        named += grid.answers.provenance.models(entry, grid.study.answering(engine))
    inside = (f"{grid.study.file.parent}/", f"{grid.study.data_path}/")
    for text in named:
        if is_path(text) and "\n" not in text and not f"{text}/".startswith(inside):
            yield text


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(member)


def _engines_in(settings: Any) -> Iterator[Engine]:
    """Those of disabled entries too."""
    if isinstance(settings, Engine):
        yield settings
    elif isinstance(settings, dict | list):
        for member in settings.values() if isinstance(settings, dict) else settings:
            yield from _engines_in(member)
    elif hasattr(type(settings), "model_fields"):
        yield from _engines_in(dict(settings))
