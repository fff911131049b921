"""Every table from a million verdict rows."""

import sys
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Line, cost_of
from emo_assets.study.variants import DEFAULT_VARIANTS
from emo_assets.study.wording import RUBRICS
from emo_assets_tests.lab import CATEGORIES, EMO

ROWS = 1_000_000
_REBUILD = """
from emo_assets.tables.publish import publish_tables
from emo_assets.study.load import load_study
publish_tables(load_study())
"""


def measure(folder: Path) -> Iterator[Line]:
    _verdicts().to_csv(folder / "verdicts.csv", index=False)
    (folder / "study.toml").write_text('data_dir = "data"\n')
    imported = cost_of(EMO, "import", "verdicts", "verdicts.csv", cwd=folder, weighs=True)
    (folder / "data" / "results.duckdb").unlink()
    rebuilt = cost_of(sys.executable, "-c", _REBUILD, cwd=folder, weighs=True)
    counted = cost_of(EMO, "query", "SELECT count(*) FROM verdicts", "--format", "csv", cwd=folder)
    assert counted.output.split()[-1] == str(ROWS)
    yield Line(
        f"Every table from {ROWS:,} verdict rows",
        f"{rebuilt.seconds:.0f} s, {rebuilt.gigabytes:.1f} GB",
        result=f"with the CSV import: {imported.seconds:.0f} s",
    )


def _verdicts() -> pd.DataFrame:
    """Five models, two judges, four variants and four axes, in both orders."""
    orders = [order for pair in combinations("abcde", 2) for order in (pair, pair[::-1])]
    cells = product(range(2_000), ["text", "audio"], DEFAULT_VARIANTS, RUBRICS["reference"], orders)
    rows = ((*cell[:-1], *cell[-1]) for cell, _ in zip(cells, range(ROWS), strict=False))
    names = ["sample_id", "modality", "variant", "axis", "first_model", "second_model"]
    table, generator = pd.DataFrame(rows, columns=names), np.random.default_rng(0)
    return table.assign(
        judge=table["modality"],
        category=np.array(CATEGORIES)[table["sample_id"] % len(CATEGORIES)],
        verdict=generator.choice(["1", "2", "tie", ""], ROWS, p=[0.47, 0.4, 0.1, 0.03]),
        first_length=generator.integers(10, 200, ROWS),
        second_length=generator.integers(10, 200, ROWS),
    )
