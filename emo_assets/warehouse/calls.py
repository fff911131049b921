"""The rows of every call that was made, answered or not."""

from collections.abc import Iterator

from emo_assets.calls.call import call_key_of
from emo_assets.calls.spending import is_billed_to
from emo_assets.run.grid import Grid, Survey
from emo_assets.stages.stage import Row
from emo_assets.store.journal import Record
from emo_assets.study.engines import Metered, Prices

CALL_COLUMNS = (
    "call_key key owner model task failure raw_reply host made_at:DOUBLE seconds:DOUBLE "
    "text_in:BIGINT text_out:BIGINT audio_in:BIGINT audio_out:BIGINT usd:DOUBLE"
)


def call_rows(grid: Grid, survey: Survey) -> Iterator[Row]:
    metered = {place: e for place, e in grid.study.engines() if isinstance(e, Metered)}
    for record in list(grid.store.answers.values()):
        answer, engine = grid.answers.decoded(record), metered.get(record["owner"])
        prices = engine.prices if engine and is_billed_to(record, record["owner"], engine) else None
        if prices is None and record["prices"] is not None:
            prices = Prices(**record["prices"])
        row = _about(record) | (vars(answer.usage) if answer.usage.is_reported else {})
        raw = grid.answers.raw_reply(record, answer)
        yield row | {"raw_reply": raw, "usd": prices and prices.of(answer.usage)}
    for error in list(grid.store.errors.values()):
        if (error["key"], error["attempt"]) not in grid.store.answers:
            yield _about(error) | {"failure": error["cause"], "raw_reply": error["detail"]}


def _about(record: Record) -> Row:
    row = {name: record.get(name) for name in ("key", "owner", "task", "host", "seconds")}
    call_key = call_key_of(record["key"], record["attempt"])
    return row | {"call_key": call_key, "model": record.get("account"), "made_at": record["at"]}
