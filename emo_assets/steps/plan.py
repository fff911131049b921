"""What a run would cost, worked out without making a call."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import mean

from emo_assets.errors import InputError
from emo_assets.records import Usage
from emo_assets.steps.budget import account_of
from emo_assets.steps.cells import Cell, Output, SpeechCheck, Verdict
from emo_assets.steps.grid import Grid, Slot, Survey
from emo_assets.steps.judge import COMMON_VOICE
from emo_assets.store.database import Table, open_results
from emo_assets.store.quota import Quota
from emo_assets.study.engines import Engine, Metered, ModelVoice
from emo_assets.study.variants import VARIANTS

# Until an entry has answered once, its cost rests on these guesses at a typical call.
_GUESSES = {
    "tts": Usage(text_in=60, audio_out=200),
    "models": Usage(text_in=500, text_out=60, audio_in=400, audio_out=120),
    "judges": Usage(text_in=700, text_out=120, audio_in=400),
}


def plan_table(grid: Grid, survey: Survey) -> Table:
    """Calls that wait on other results count as one each, though equal ones will be shared."""
    study = grid.study
    calls: dict[str, dict[object, bool]] = defaultdict(dict)
    for slot, cells in survey.items():
        for index, cell in enumerate(cells):
            is_control = isinstance(cell, Verdict) and cell.control is not None
            for call in cell.state.needs:
                calls[call.owner].setdefault(call.key, is_control)
            for owner, name in _later_calls(grid, slot, cell):
                calls[owner].setdefault(name or (slot, index), is_control)
    engines = {
        place: study.models[engine.model].engine if isinstance(engine, ModelVoice) else engine
        for place, engine in study.engines()
    }
    sharing: Counter[str] = Counter()
    for place, engine in engines.items():
        if isinstance(engine, Metered) and study.limits(engine).daily_calls is not None:
            sharing[engine.quota_key] += len(calls[place])
    rows = []
    for place, engine in engines.items():
        count = len(calls[place])
        usd, basis = _cost(grid, place, engine, count)
        days = _days(grid, engine, sharing) if count else 0
        rows.append(
            (place, engine.description, count, sum(calls[place].values()), usd, basis, days)
        )
    return Table(["entry", "engine", "calls", "controls", "usd", "usd_basis", "days"], rows)


def invalidated(grid: Grid, survey: Survey) -> Table:
    """Results that the tables show and the study, as it now is, would make again."""
    try:
        with open_results(grid.study.data_path) as results:
            shown = set(
                results.query(
                    "SELECT model, task, sample_id, variant FROM outputs WHERE status = 'ok' "
                    "UNION SELECT judge, first_model || '/' || second_model, sample_id, variant "
                    "FROM verdicts WHERE status = 'ok' AND control IS NULL"
                ).rows
            )
    except InputError:
        shown = set()
    redone: dict[str, list[str]] = defaultdict(list)
    for slot, cells in survey.items():
        for cell in (cell for cell in cells if not cell.state.settled):
            if isinstance(cell, Output):
                key = cell.model, cell.task
            elif isinstance(cell, Verdict) and not cell.control:
                key = cell.judge, f"{cell.first.model}/{cell.second.model}"
            else:
                continue
            if (*key, slot.sample_id, slot.variant) in shown:
                redone["/".join(slot.target.path)].append(slot.sample_id)
    rows = [(asset, len(ids), _some(list(dict.fromkeys(ids)))) for asset, ids in redone.items()]
    return Table(["invalidated", "results", "dialogues"], rows)


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + f" and {len(ids) - 5} more" * (len(ids) > 5)


def _later_calls(grid: Grid, slot: Slot, cell: Cell) -> Iterator[tuple[str, object]]:
    """The links of a cell's chain after the one that it needs now. A name marks a shared call."""
    if cell.state.settled:
        return
    chain: list[tuple[str, object]] = []
    if isinstance(cell, Output):
        model, place = grid.study.models[cell.model], f"models.{cell.model}"
        if model.ears and VARIANTS[slot.variant].modality == "audio":
            chain.append((f"{place}.ears", None))
        chain.append((place, None))
        if model.voice and cell.task == "respond":
            chain.append((f"{place}.voice", None))
    elif isinstance(cell, Verdict):
        judge, place = grid.study.judges[slot.target.name], f"judges.{slot.target.name}"
        clip = (slot.sample_id, slot.variant, cell.first.model, cell.judge.endswith(COMMON_VOICE))
        chain += [("tts", clip)] * clip[-1] + [(f"{place}.ears", clip)] * bool(judge.ears)
        chain.append((place, None))
    elif isinstance(cell, SpeechCheck):
        chain.append(("intelligibility", None))
    owners = [owner for owner, _ in chain]
    now = cell.state.needs[0].owner if cell.state.needs else None
    yield from chain[owners.index(now) + 1 :] if now in owners else chain


def _cost(grid: Grid, place: str, engine: Engine, count: int) -> tuple[float | None, str]:
    if not isinstance(engine, Metered):
        return 0, "local"
    if engine.prices is None:
        return None, "no prices"
    past = [
        engine.prices.of(grid.answers.decoded(record).usage)
        for record in list(grid.store.answers.values())
        if (record["owner"], record["account"]) == (place, account_of(engine))
    ]
    role = "tts" if place.endswith(".voice") else place.split(".")[0]
    usd = count * (mean(past) if past else engine.prices.of(_GUESSES[role]))
    is_capped = engine.spending_cap is not None and sum(past) + usd > engine.spending_cap
    basis = "its calls so far" if past else "a guess"
    return round(usd, 4), basis + "; over spending_cap" * bool(is_capped and count)


def _days(grid: Grid, engine: Engine, sharing: Counter[str]) -> int | None:
    """Counting today, and the other entries that share the quota."""
    if not isinstance(engine, Metered) or (limits := grid.study.limits(engine)).daily_calls is None:
        return 1
    if not limits.daily_calls:
        return None
    after_today = sharing[engine.quota_key] - (Quota(grid.store, limits).remaining() or 0)
    return 1 + math.ceil(max(0, after_today) / limits.daily_calls)
