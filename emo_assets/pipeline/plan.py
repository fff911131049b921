"""What a run would cost, worked out without making a call."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import mean
from typing import Any

from emo_assets.calls.call import Call
from emo_assets.calls.forecast import Forecast
from emo_assets.calls.provenance import role_of
from emo_assets.calls.spending import LOST_REPLIES, is_billed_to
from emo_assets.errors import InputError
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered
from emo_assets.records import Usage
from emo_assets.store.database import Table, open_database
from emo_assets.store.quota import Quota
from emo_assets.study.schema import Study

# The dialogues to plan for. None is all of them.
Ids = Sequence[str] | None

# Until an entry has answered once, its cost rests on these guesses at a typical call.
_GUESSES = {
    "tts": Usage(text_in=60, audio_out=200),
    "models": Usage(text_in=500, text_out=60, audio_in=400, audio_out=120),
    "judges": Usage(text_in=700, text_out=120, audio_in=400),
}
_WHOLE_DIALOGUE = Usage(text_in=200, audio_out=750)


def coming_calls(
    grid: Grid, sample_ids: Ids = None, study: Study | None = None, is_hopeful: bool = False
) -> list[Call]:
    """What a run would ask if every call were answered well, and no two answers were equal.

    With `is_hopeful`, a pair that may stop early does so at its next look.
    """
    forecast = Forecast(grid.store, is_hopeful=is_hopeful)
    ahead = grid.seen_through(forecast, study)
    for partition in ahead.partitions(sample_ids=sample_ids):
        ahead.results(partition)
    return list(forecast.calls.values())


def plan_table(grid: Grid, sample_ids: Ids = None) -> Table:
    study = grid.study
    calls = coming_calls(grid, sample_ids)
    counts = Counter(call.entry for call in calls)
    controls = Counter(call.entry for call in _for_controls_alone(grid, sample_ids, calls))
    rows = [
        (entry, engine, count, controls[entry], *rest)
        for entry, engine, count, *rest in _priced(grid, counts)
    ]
    columns = ["entry", "engine", "calls", "controls", "usd", "usd_basis", "days"]
    if not study.stops_early:
        return Table(columns, rows)
    least = Counter(call.entry for call in coming_calls(grid, sample_ids, is_hopeful=True))
    return Table([*columns, "least_calls"], [(*row, least[str(row[0])]) for row in rows])


def plan_for(grid: Grid, n_dialogues: int) -> Table:
    """The calls that are left if the pool grows to this size, with dialogues like its own."""
    forecast = Forecast(grid.store)
    with forecast.tracer.tracing() as trace:
        grid.seen_through(forecast).survey()
    whole = Counter(call.entry for call, _ in trace.calls.values())
    made = whole - Counter(call.entry for call in forecast.calls.values())
    counts = Counter[str]()
    for entry, count in whole.items():
        counts[entry] = max(0, math.ceil(count * n_dialogues / len(grid.dialogues)) - made[entry])
    rows = [(entry, n_dialogues, *rest) for entry, _, *rest in _priced(grid, counts)]
    return Table(["entry", "dialogues", "calls", "usd", "usd_basis", "days"], rows)


def _priced(grid: Grid, counts: Counter[str]) -> Iterator[tuple[Any, ...]]:
    """Each entry with its engine, calls, dollars, their basis, and days."""
    study = grid.study
    engines = {entry: study.answering(engine) for entry, engine in study.engines()}
    sharing: Counter[str] = Counter()
    for entry, engine in engines.items():
        if isinstance(engine, Metered) and study.limits(engine).daily_calls is not None:
            sharing[engine.quota_key] += counts[entry]
    for entry, engine in engines.items():
        count = counts[entry]
        days = _days(grid, engine, sharing) if count else 0
        yield entry, engine.description, count, *_cost(grid, entry, engine, count), days


def invalidated(grid: Grid, survey: Survey) -> Table:
    """Results that the tables show and the study, as it now is, would make again."""
    published = cache(lambda sql: _published(grid.study, sql))
    redone: dict[str, list[str]] = defaultdict(list)
    for partition, results in survey.items():
        stage = grid.stage_of(partition.asset)
        for result in results if stage.published else []:
            if not result.state.settled and stage.result_key(result) in published(stage.published):
                redone["/".join(partition.asset.path)].append(partition.sample_id)
    rows = [(asset, len(ids), _some(list(dict.fromkeys(ids)))) for asset, ids in redone.items()]
    return Table(["invalidated", "results", "dialogues"], rows)


def _for_controls_alone(grid: Grid, sample_ids: Ids, calls: list[Call]) -> list[Call]:
    judges = grid.study.judges
    if not any(judge.controls for judge in judges.values()):
        return []
    unchecked = {name: j.model_copy(update={"controls": False}) for name, j in judges.items()}
    without = grid.study.model_copy(update={"judges": unchecked})
    needed_anyway = {call.key for call in coming_calls(grid, sample_ids, without)}
    return [call for call in calls if call.key not in needed_anyway]


def _published(study: Study, sql: str) -> set[tuple[str, ...]]:
    try:
        with open_database(study.data_path) as database:
            return set(database.query(sql).rows)
    except InputError:
        return set()


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")


def _cost(grid: Grid, entry: str, engine: Engine, count: int) -> tuple[float | None, str]:
    if not isinstance(engine, Metered):
        return 0, "local"
    if (engine := grid.study.limits(engine)).prices is None:
        return None, "no prices"
    prices, records = engine.prices, list(grid.store.answers.values())
    bill = [
        (r["owner"], prices.of(grid.answers.readings.decoded(r).usage))
        for r in records
        if is_billed_to(r, entry, engine)
    ]
    past = [usd for payer, usd in bill if payer == entry]
    role = role_of(entry)
    known = [usd for usd in past if usd is not None]
    if past and not known:
        return None, "it reports no tokens; set prices.per_call"
    guess = (
        _WHOLE_DIALOGUE if engine.speaks_whole_dialogues else _GUESSES.get(role, _GUESSES["models"])
    )
    usd = count * (mean(known) if known else engine.prices.of(guess) or 0)
    basis = "its calls so far" if past else "a guess"
    lost = [m for m in grid.store.misses if m["cause"] in LOST_REPLIES]
    spent = sum(usd or 0 for _, usd in bill)
    spent += sum(is_billed_to(m, entry, engine) for m in lost) * prices.of_lost_call(
        max(known, default=0)
    )
    if count and engine.spending_cap is not None and spent + usd > engine.spending_cap:
        basis += "; over spending_cap"
    return round(usd, 4), basis


def _days(grid: Grid, engine: Engine, sharing: Counter[str]) -> int | None:
    """Counting today, and the other entries that share the quota."""
    if not isinstance(engine, Metered) or (limits := grid.study.limits(engine)).daily_calls is None:
        return 1
    if not limits.daily_calls:
        return None
    after_today = sharing[engine.quota_key] - (Quota(grid.store, limits).remaining() or 0)
    return 1 + math.ceil(max(0, after_today) / limits.daily_calls)
