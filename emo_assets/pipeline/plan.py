"""What a run would cost, worked out without making a call."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any

from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.forecast import Count
from emo_assets.calls.provenance import role_of
from emo_assets.calls.spending import LOST_REPLIES, is_billed_to
from emo_assets.calls.state import State
from emo_assets.errors import InputError
from emo_assets.pipeline.grid import COUNTING, READING, Grid
from emo_assets.pipeline.stage import Asset
from emo_assets.pipeline.stages import STAGES
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered
from emo_assets.records import Usage
from emo_assets.store.database import Table, open_database
from emo_assets.store.quota import Quota
from emo_assets.store.store import Store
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


def plan_table(grid: Grid, sample_ids: Ids = None) -> Table:
    """What a run would ask if every call were answered well, and no two answers were equal."""
    study, count = grid.study, Count(grid.store)
    plain = grid.seen_through(count, with_controls=False)
    _walk(plain, plain.calling_assets, sample_ids)
    needed_anyway = count.by_entry.copy()
    ahead = grid.seen_through(count)
    # Controls change no stimulus, reply or match.
    ahead.memory = plain.memory
    checked = {f"judges.{name}" for name, judge in study.judges.items() if judge.controls}
    _walk(ahead, [s.asset for s in ahead.specs if checked.intersection(s.entries)], sample_ids)
    rows = [
        (entry, engine, calls, calls - needed_anyway[entry], *rest)
        for entry, engine, calls, *rest in _priced(grid, count.by_entry)
    ]
    columns = ["entry", "engine", "calls", "controls", "usd", "usd_basis", "days"]
    if not study.stops_early:
        return Table(columns, rows)
    count = Count(grid.store, is_hopeful=True)
    _walk(grid.seen_through(count), grid.calling_assets, sample_ids)
    least = count.by_entry
    return Table([*columns, "least_calls"], [(*row, least[str(row[0])]) for row in rows])


def _walk(ahead: Grid, assets: Sequence[Asset], sample_ids: Ids = None) -> None:
    for partition in ahead.walk(COUNTING, assets, sample_ids):
        ahead.states(partition)


class _CountWithMade(Count):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        # The entry of each call that need not be made, by its key.
        self.made: dict[str, str] = {}

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        found = super().ask(call, fault, tries)
        if call.key not in self.keys:
            self.made[call.key] = call.entry
        return found


def plan_for(grid: Grid, n_dialogues: int) -> Table:
    """The calls that are left if the pool grows to this size, with dialogues like its own."""
    count = _CountWithMade(grid.store)
    _walk(grid.seen_through(count), grid.calling_assets)
    made, left = Counter(count.made.values()), Counter[str]()
    for entry, whole in (made + count.by_entry).items():
        left[entry] = max(0, math.ceil(whole * n_dialogues / len(grid.dialogues)) - made[entry])
    rows = [(entry, n_dialogues, *rest) for entry, _, *rest in _priced(grid, left)]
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


def invalidated(grid: Grid) -> Table:
    """Results that the tables show and the study, as it now is, would make again."""
    sql = {stage.name: stage.published for stage in STAGES.values() if stage.published}
    published = {stage: _published(grid.study, query) for stage, query in sql.items()}
    redone: dict[str, list[str]] = defaultdict(list)
    for partition in grid.walk(READING, [a for a in grid.assets if published.get(a.stage)]):
        if all(state.settled for state in grid.states(partition)):
            continue
        stage = grid.stage_of(partition.asset)
        for result in grid.results(partition):
            if not result.state.settled and stage.result_key(result) in published[stage.name]:
                redone[partition.asset.label].append(partition.sample_id)
    rows = [(asset, len(ids), _some(list(dict.fromkeys(ids)))) for asset, ids in redone.items()]
    return Table(["invalidated", "results", "dialogues"], rows)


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
