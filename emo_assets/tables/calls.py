"""The rows of every call that was made, answered or not."""

from collections import defaultdict
from collections.abc import Iterator

from emo_assets.calls.call import call_key_of
from emo_assets.calls.spending import LOST_REPLIES, is_billed_to
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.pipeline.stage import Row
from emo_assets.providers.metered import Metered, Prices
from emo_assets.store.journal import Record

CALL_COLUMNS = (
    "call_key TEXT, key TEXT, owner TEXT, model TEXT, task TEXT, failure TEXT, raw_reply TEXT, "
    "host TEXT, made_at DOUBLE, seconds DOUBLE, text_in BIGINT, text_out BIGINT, audio_in BIGINT, "
    "audio_out BIGINT, usd DOUBLE, served_model TEXT, first_audio_seconds DOUBLE"
)


class _Bill:
    def __init__(self, grid: Grid) -> None:
        self._metered = {at: e for at, e in grid.study.engines() if isinstance(e, Metered)}

    def prices(self, record: Record) -> Prices | None:
        """The entry's today, or else those of the day of the call."""
        engine = self._metered.get(record["owner"])
        if engine and engine.prices and is_billed_to(record, record["owner"], engine):
            return engine.prices
        return None if record["prices"] is None else Prices(**record["prices"])


def call_rows(grid: Grid, survey: Survey) -> Iterator[Row]:
    bill = _Bill(grid)
    for record in grid.store.answer_log.copy():
        answer, prices = grid.answers.readings.decoded(record), bill.prices(record)
        row = _about(record) | (vars(answer.usage) if answer.usage.is_reported else {})
        row["served_model"] = record["served"]
        row["first_audio_seconds"] = record.get("first_audio_seconds")
        raw = grid.answers.readings.raw_reply(record, answer)
        yield row | {"raw_reply": raw, "usd": prices and prices.of(answer.usage)}
    for error in list(grid.store.errors.values()):
        if (error["key"], error["attempt"]) not in grid.store.answers:
            yield _about(error) | {"failure": error["cause"], "raw_reply": error["detail"]}


def lost_call_rows(grid: Grid, survey: Survey) -> Iterator[Row]:
    """Each at the price of its model's dearest answer, as a spending cap counts it."""
    bill, dearest = _Bill(grid), defaultdict[str, float](float)
    lost = [miss for miss in grid.store.misses if miss["cause"] in LOST_REPLIES]
    for record in grid.store.answer_log.copy() if lost else []:
        if prices := bill.prices(record):
            usd = prices.of(grid.answers.readings.decoded(record).usage) or 0
            dearest[record["account"]] = max(dearest[record["account"]], usd)
    for miss in lost:
        prices = bill.prices(miss)
        row = {"key": miss["key"], "owner": miss["owner"], "model": miss["account"]}
        usd_lost = prices and prices.of_lost_call(dearest[miss["account"]])
        yield row | {"task": miss["task"] or None, "usd": usd_lost}


def served_model_rows(grid: Grid, survey: Survey) -> Iterator[Row]:
    """Those whose answers count: the first that answered, and those that it has moved from."""
    for entry, own in grid.study.engines():
        engine = grid.study.answering(own)
        names = grid.answers.provenance.models(entry, engine)
        current = next((name for name in names if name not in engine.moved_from), None)
        for name in names:
            if name == current or name in engine.moved_from:
                yield {"entry": entry, "model": engine.account, "served_model": name}


def _about(record: Record) -> Row:
    row = {name: record.get(name) for name in ("key", "owner", "task", "host", "seconds")}
    call_key = call_key_of(record["key"], record["attempt"])
    return row | {"call_key": call_key, "model": record.get("account"), "made_at": record["at"]}
