"""A parquet file as rows, with the class names that Hugging Face keeps beside its numbers."""

import glob
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from emo_assets.errors import InputError
from emo_assets.pool.rows import Row, column_name

_METADATA = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'huggingface'::BLOB"
_ROWS_AT_ONCE = 1_000


def parquet_rows(file: Path) -> Iterator[Row]:
    # DuckDB takes a path as a pattern.
    path, number = glob.escape(str(file.absolute())), 0
    try:
        with duckdb.connect() as connection:
            classes = _class_names(connection.execute(_METADATA, [path]).fetchall())
            cursor = connection.execute("FROM read_parquet(?, hive_partitioning = false)", [path])
            names = [column[0] for column in cursor.description]
            while batch := cursor.fetchmany(_ROWS_AT_ONCE):
                for values in batch:
                    number += 1
                    fields = {}
                    for name, value in zip(names, values, strict=True):
                        fields[column_name(name)] = _named(value, classes.get(name, []))
                    yield Row(file, f"row {number}", fields)
    except duckdb.Error as error:
        why = str(error).partition("\n")[0]
        raise InputError(f"{file}: not a whole parquet file ({why}). Get it again.") from None


def _class_names(metadata: list[tuple[bytes]]) -> dict[str, list[str]]:
    classes = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for name, feature in json.loads(metadata[0][0])["info"]["features"].items():
            inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
                classes[name] = inner["names"]
    return classes


def _named(value: Any, names: list[str]) -> Any:
    if not names:
        return value
    if isinstance(value, list):
        return [_named(member, names) for member in value]
    # A test split that hides its labels has -1.
    return names[value] if value in range(len(names)) else None
