"""Adds scores that were given elsewhere to the store."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.names import lookalikes
from emo_assets.pipeline.judge.verdict_files import number_in
from emo_assets.pool.formats import listed, read_rows
from emo_assets.pool.rows import Row
from emo_assets.store.files import write_atomically
from emo_assets.store.imports import imported_score_files, score_file
from emo_assets.store.migrate import open_store
from emo_assets.study.schema import Study

_HEADER = ("sample_id", "model", "score")
_QUESTION = ("judge", "modality", "model", "sample_id", "variant", "axis", "rater")

# By question and repeat.
Scores = dict[tuple[Any, ...], dict[str, Any]]


def import_scores(
    study: Study, file: Path, judge: str, encoding: str | None, replace: bool
) -> tuple[int, int, list[Path]]:
    """Returns how many were read, how many of them are news, and the files that hold them."""
    rows = read_rows(file, [[name] for name in _HEADER], encoding)
    if not (given := _numbered(_score(row, judge) for row in rows if not row.text("control"))):
        raise InputError(f"{file}: holds no score. Add rows under the header.")
    store = open_store(study)
    with store.lock("imports"):
        lines = (
            line for own in imported_score_files(store) for line in own.read_bytes().splitlines()
        )
        stored = {_key(score): score for score in map(json.loads, lines)}
        _refuse_lookalikes(study, file, given, stored)
        news = {key: score for key, score in given.items() if stored.get(key) != score}
        if (n_changed := len(news.keys() & stored.keys())) and not replace:
            raise InputError(
                f"{file}: {n_changed} score(s) differ from an earlier import. Pass --replace if "
                "they are corrections, or give another round a --judge of its own."
            )
        by_judge = defaultdict(list)
        for score in (stored | news).values():
            by_judge[score["judge"]].append(json.dumps(score) + "\n")
        files = {name: score_file(store, name) for name in {own["judge"] for own in news.values()}}
        for name, path in files.items():
            store.mark_format()
            write_atomically(path, "".join(by_judge[name]).encode())
    return len(given), len(news), sorted(files.values())


def _score(row: Row, default_judge: str) -> dict[str, Any]:
    row.refuse_misspelt((*_QUESTION, "score", "length"))
    if missing := [name for name in _HEADER if name not in row.fields]:
        raise row.error(f"lacks `{missing[0]}`. It has {listed(row.fields)}: rename them.")
    if (score := number_in(row, "score")) is not None and not 1 <= score <= 5:
        raise row.error(f"the score is {score:g}. Give 1 to 5, or nothing for a failed one.")
    if (modality := row.text("modality").lower() or "text") not in ("text", "audio"):
        raise row.error(f"the modality '{modality}' is unknown. Use text or audio.")
    return {
        "judge": row.text("judge") or default_judge,
        "modality": modality,
        "model": row.identifier("model"),
        "sample_id": row.identifier("sample_id"),
        "variant": row.text("variant").lower() or None,
        "axis": row.text("axis").lower() or "overall",
        "rater": row.identifier("rater") if row.text("rater") else None,
        "score": score,
        "length": number_in(row, "length"),
    }


def _numbered(scores: Iterable[dict[str, Any]]) -> Scores:
    """A question that a file answers again is a repeat."""
    counts: Counter[object] = Counter()
    numbered = {}
    for score in scores:
        counts[question := tuple(score[name] for name in _QUESTION)] += 1
        score["repeat"] = counts[question]
        numbered[_key(score)] = score
    return numbered


def _key(score: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(score[name] for name in (*_QUESTION, "repeat"))


def _refuse_lookalikes(study: Study, file: Path, given: Scores, stored: Scores) -> None:
    configured = {"judge": [*study.judges], "model": [*study.models]}
    for column in ("judge", "model", "axis", "variant", "rater"):
        new, known = ({own[column] for own in each.values()} - {None} for each in (given, stored))
        for name, other in lookalikes(new, known.union(configured.get(column, ()))):
            raise InputError(
                f"{file}: the {column} '{name}' would be counted apart from '{other}'. "
                "Spell them alike."
            )
