"""What an export holds, and how its tables are built from that."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from emo_assets.tables.build import Source, build
from emo_assets.tables.graph import sql_functions, table_graph
from emo_assets.tables.lineage import columns
from emo_assets.tables.own_sql import load_own
from emo_assets.tables.raw import RAW_TABLES

FORMAT = 2
MANIFEST, ABOUT, REPORT = "manifest.json", "about.json", "report"
README = """\
An export of an emo-assets study. To read it, unpack it and open report/index.html in a browser.
To check its numbers and its report, with no key and no network:

    emo verify FILE.zip

report/         the findings, tables, figures and every reply; index.ko.html is in Korean
about.json      what the report says of the study itself, which no table can confirm
manifest.json   versions, and the SHA-256 of every other file
settings.json   the study's settings, with the defaults filled in
pool.json       the dialogues; their own licence applies
raw/            what the tables are built from: calls, replies and verdicts, a JSON object a line
tables/         every table, built from raw/
sql/            the author's own tables and checks, if any
data/           speech and pictures, if the export was made with --speech

Raters are named P1, P2 and so on. `calls` and `cost` hold only the calls that the study still uses.
"""


def rebuild(
    folder: Path, pool_columns: Sequence[str], before_own_sql: Callable[[], None] = lambda: None
) -> None:
    further = {"raw.sample_attributes": dict.fromkeys(pool_columns, "VARCHAR")}
    sources = {
        name: Source(columns(raw.columns) | further.get(name, {}), files=[folder / raw_file(name)])
        for name, raw in RAW_TABLES.items()
    }
    own = load_own(folder / "sql", table_graph())
    build(folder, table_graph(), sources, sql_functions(), "", own, before_own_sql)


def raw_file(table: str) -> str:
    return f"raw/{table.partition('.')[2]}.jsonl"


def table_file(table: str) -> str:
    return f"tables/{table}.jsonl"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
