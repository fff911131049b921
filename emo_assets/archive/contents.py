"""The names in an export, and how a row is written."""

import json
from typing import Any

FORMAT = 2
MANIFEST = "manifest.json"
README = """\
An export of an emo-assets study. To check its numbers, with no key and no network:

    emo verify FILE.zip

manifest.json   versions, and the SHA-256 of every other file
settings.json   the study's settings, with the defaults filled in
pool.json       the dialogues; their own licence applies
raw/            what the tables are built from: calls, replies and verdicts, a JSON object a line
tables/         every table, built from raw/
sql/            the author's own tables and checks, if any
data/           speech and pictures, if the export was made with --speech

Raters are named P1, P2 and so on. `calls` and `cost` hold only the calls that the study still uses.
"""


def raw_file(table: str) -> str:
    return f"raw/{table.partition('.')[2]}.jsonl"


def table_file(table: str) -> str:
    return f"tables/{table}.jsonl"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
