"""Progress, failures and what is left, for `emo status` and the end of `emo run`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from emo_assets.steps.cells import Cell
from emo_assets.steps.grid import Grid, Survey
from emo_assets.store.database import Table
from emo_assets.store.journal import Record
from emo_assets.study.engines import Engine
from emo_assets.study.schema import Study

_STATUSES = ("ok", "pending", "failed", "no_audio", "unsupported")


def _named_cells(survey: Survey) -> Iterator[tuple[str, Cell]]:
    return (("/".join(slot.target.path), cell) for slot, cells in survey.items() for cell in cells)


def progress_table(survey: Survey) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for asset, cell in _named_cells(survey):
        counts[asset][cell.state.status] += 1
    rows = [(asset, *(count[status] for status in _STATUSES)) for asset, count in counts.items()]
    return Table(["asset", *_STATUSES], rows)


def failure_table(survey: Survey) -> Table:
    examples: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for asset, cell in _named_cells(survey):
        state = cell.state
        if state.cause:
            retry = "emo run" if state.needs else "emo run --retry-failed" if state.retry else ""
            example = f"{cell.sample.id} {cell.variant}: {state.detail or ''}".rstrip(": ")
            examples[asset, state.cause, retry].append(example)
    rows = [(*key[:2], len(found), key[2], found[0][:200]) for key, found in examples.items()]
    return Table(["asset", "cause", "n", "retried by", "example"], rows)


def stop_notices(grid: Grid, survey: Survey, since: float = 0) -> list[str]:
    """Why each engine that still has work stopped last, and when to come back."""
    waiting = {c.owner: c.engine for _, cell in _named_cells(survey) for c in cell.state.needs}
    stops = sorted(grid.store.stops, key=lambda stop: stop["at"])
    latest = {stop["owner"]: stop for stop in stops if stop["at"] >= since}
    notices = []
    for owner in sorted(waiting.keys() & latest.keys()):
        if _is_over(grid, stop := latest[owner], waiting[owner]):
            continue
        notice = f"{owner} stopped ({stop['cause']}): {stop['detail'].rstrip('.')}."
        if stop["until"]:
            notice += f" Come back after {datetime.fromisoformat(stop['until']):%Y-%m-%d %H:%M %Z}."
        elif stop["cause"] == "quota":
            notice += " Come back when its quota has reset; the endpoint did not say when."
        notices.append(notice)
    return notices


def _is_over(grid: Grid, stop: Record, engine: Engine) -> bool:
    """Its time has passed, its entry was edited, or the entry has answered since."""
    if stop["until"] and datetime.fromisoformat(stop["until"]).timestamp() <= time.time():
        return True
    later = (answer for answer in grid.store.answers.values() if answer["at"] > stop["at"])
    return stop["settings"] != engine.settings_digest or any(
        answer["owner"] == stop["owner"] for answer in later
    )


def idle_judge_notices(study: Study) -> list[str]:
    idle = (name for name, judge in study.active_judges.items() if not study.pairs(judge))
    return [f"judges.{name} has no pair to judge. Check the models' outputs." for name in idle]


def missing_glyph_notice(survey: Survey) -> str | None:
    lacking = {
        c.sample.id: g for _, c in _named_cells(survey) if (g := getattr(c, "missing_glyphs", ""))
    }
    if not lacking:
        return None
    characters = ", ".join(f"{c} (U+{ord(c):04X})" for c in sorted(set("".join(lacking.values()))))
    return f"The font lacks {characters}: pictures show a box in {', '.join(list(lacking)[:10])}."


def grant_retries(grid: Grid, survey: Survey) -> int:
    """Allow one more attempt at each call that was answered uselessly or rejected."""
    calls = {retry.key: retry for _, cell in _named_cells(survey) if (retry := cell.state.retry)}
    for call in calls.values():
        grid.answers.grant_retry(call)
    return len(calls)
