"""Validates study.toml, and words what is wrong with it."""

import copy
import json
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from emo_assets.errors import InputError
from emo_assets.settings import Settings
from emo_assets.study.env_file import use_env_file
from emo_assets.study.location import data_dir_in, find_study, imported_models_dir, read_toml
from emo_assets.study.schema import Study


def load_study(given: Path | None = None) -> Study:
    file = find_study(given)
    table = read_toml(file)
    use_env_file(file.parent)
    if "file" in table:
        raise InputError(f"{file}: file: unknown key. Did you mean 'pool'?")
    if "hearing_only" in table:
        raise InputError(f"{file}: hearing_only: unknown key. Remove it.")
    _enter_imported_models(file, table)
    table["file"] = file
    try:
        return Study.model_validate(table)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: (e["type"] != "extra_forbidden", -len(e["loc"])))
        raise InputError(f"{file}: {_explain(first, table)}") from None


def _enter_imported_models(file: Path, table: dict[str, Any]) -> None:
    models = table.setdefault("models", {})
    if not isinstance(models, dict) or "pool" not in table:
        return
    folder = imported_models_dir(data_dir_in(file, table))
    for manifest in sorted(folder.glob("[!.]*.json")):
        own = models.get(manifest.stem, {})
        if isinstance(own, dict) and own.get("kind", "imported") == "imported":
            try:
                modalities = json.loads(manifest.read_bytes())["modalities"]
            except (ValueError, KeyError):
                raise InputError(f"{manifest}: damaged. Delete it and import them again.") from None
            models[manifest.stem] = {"kind": "imported", **modalities, **own}


def _explain(error: ErrorDetails, table: dict[str, Any]) -> str:
    key = str(error["loc"][-1]) if error["loc"] else ""
    place = list(_written_keys(error["loc"], table))
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden" if key in Study.model_fields:
            problem = "not a key of this table. Move it to the top, above the first [table]."
        case "extra_forbidden" if place[::2] == ["judges", "prompt"]:
            problem = "not a key of this table. Write prompts.judge."
        case _ if "variant_pairs" in place:
            problem = 'write it like variant_pairs = [["audio-emotion", "text-bare"]], or "all" '
            problem += 'or "baselines".'
        case _ if "tone_pairs" in place and error["type"] != "extra_forbidden":
            problem = 'write it like tone_pairs = 2, or tone_pairs = [["중립", "슬픔"]].'
        case "tuple_type" | "too_short" | "too_long" if "pairs" in place:
            problem = 'write it like pairs = [["alpha", "human"]].'
        case "extra_forbidden":
            near = _nearest_accepted_key(place, table)
            problem = "not a key of this table. " + (
                f"Did you mean '{near}'?" if near else "Remove it, or see docs/configuration.md."
            )
        case "missing":
            problem = f"`{key}` is missing. Add it."
        case "union_tag_not_found":
            problem = '`kind` is missing. Add it, like kind = "noise".'
        case "union_tag_invalid":
            problem = f"kind '{context['tag']}' is unknown. Use one of: {context['expected_tags']}."
        case "value_error":
            problem = str(context["error"])
        case _:
            problem = f"{error['msg']}."
    return f"{'.'.join(place)}: {problem}" if place else problem


def _written_keys(location: tuple[int | str, ...], table: Any) -> Iterator[str]:
    """Pydantic's path to an error, less the steps that the user did not write."""
    for step in location:
        if isinstance(table, list) and isinstance(step, int) and isinstance(table[step], dict):
            table = table[step]
            yield str(step + 1)
        elif isinstance(table, dict) and step in table:
            table = table[step]
            yield str(step)


def _nearest_accepted_key(place: list[str], table: dict[str, Any]) -> str | None:
    """Which keys a table takes depends on its kind, so each candidate is tried in its place."""
    *path, key = place
    known = _known_keys(Settings) - {key, "engine", "file", "hearing_only"}
    for candidate in get_close_matches(key, known, n=10):
        inner = tried = copy.deepcopy(table)
        for step in path:
            inner = inner[int(step) - 1] if isinstance(inner, list) else inner[step]
        inner[candidate] = inner.pop(key)
        try:
            Study.model_validate(tried)
        except ValidationError as error:
            refused = (e for e in error.errors() if e["type"] == "extra_forbidden")
            if any(list(_written_keys(e["loc"], tried)) == [*path, candidate] for e in refused):
                continue
        return candidate
    return None


def _known_keys(settings: type[Settings]) -> set[str]:
    return set(settings.model_fields).union(*map(_known_keys, settings.__subclasses__()))
