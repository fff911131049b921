"""A study, for scripts and notebooks."""

import subprocess
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from emo_assets.errors import WORK_LEFT, InputError, suggest
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.plan import plan_table
from emo_assets.pipeline.status import calls_left, progress_table
from emo_assets.pipeline.tally import Tally
from emo_assets.store.database import Table, identifier, open_database
from emo_assets.study.load import load_study
from emo_assets.tables.build import add_macros
from emo_assets.tables.graph import sql_functions, table_graph

Names = str | Sequence[str]
_PAIR = ("judge", "modality", "model", "opponent", "axis")

_WINRATES = """
WITH dialogues AS (
    SELECT
        {chosen}, sum(units.score) AS "(total)", count(*) AS "(n)",
        coalesce(min(looks.look_alpha), 0.05) AS "(alpha)"
    FROM intermediate.units
    LEFT JOIN intermediate.looks USING (judge, modality, model, opponent)
    LEFT JOIN samples USING (sample_id)
    WHERE units.score IS NOT NULL
    GROUP BY {positions}, units.cluster
)
SELECT
    * EXCLUDE ("(total)", "(n)", "(alpha)"), count(*) AS n_samples, sum("(n)")::BIGINT AS n_units,
    rate("(total)", "(n)") AS winrate, clustered_se("(total)", "(n)") AS se,
    low_at("(total)", "(n)", min("(alpha)")) AS ci_low,
    high_at("(total)", "(n)", min("(alpha)")) AS ci_high
FROM dialogues GROUP BY {positions} ORDER BY {positions}
"""


class OpenStudy:
    """It reads the study file anew at each call, so edits take effect at once."""

    def __init__(self, file: Path) -> None:
        self._file = load_study(file).file

    def __repr__(self) -> str:
        return f"open_study({str(self._file)!r})"

    def plan(self) -> pd.DataFrame:
        """The calls, dollars and days that are left, as `emo plan` shows them."""
        return _frame(plan_table(Grid(load_study(self._file), only_reads=True)))

    def run(
        self, only: Names = (), samples: Names = (), retry_failed: bool = False
    ) -> pd.DataFrame:
        """As `emo run`. Returns the table of `emo status`, and warns if work is left."""
        flags = [f"--only={name}" for name in _listed(only)]
        flags += [f"--sample={name}" for name in _listed(samples)]
        flags += ["--retry-failed"] if retry_failed else []
        code, last_line = _emo("run", f"--study={self._file}", *flags)
        if code == WORK_LEFT:
            warnings.warn(last_line, stacklevel=2)
        elif code:
            raise InputError(last_line.removeprefix("Error: "))
        grid = Grid(load_study(self._file))
        tally = Tally.afresh(grid)
        return _frame(progress_table(tally, calls_left(grid, tally)))

    def table(self, name: str) -> pd.DataFrame:
        names = list(self.query("SHOW TABLES")["name"])
        if name not in names:
            raise InputError(f"there is no table '{name}'. {suggest(name, names)}")
        return self.query(f"FROM {identifier(name)}")

    def query(self, sql: str) -> pd.DataFrame:
        prepare = partial(add_macros, macros=table_graph().macros, functions=sql_functions())
        with open_database(load_study(self._file).data_path, prepare) as database:
            return database.frame(sql)

    def winrates(self, by: Names = ()) -> pd.DataFrame:
        """For each judge, pair and axis, by `variant` or any columns of the table `samples`."""
        sources = dict.fromkeys(self.query("FROM samples LIMIT 0").columns, "samples")
        sources |= dict.fromkeys((*_PAIR, "variant", "category", "sample_id"), "units")
        names = list(dict.fromkeys((*_PAIR, *_listed(by))))
        for name in names:
            if name not in sources:
                raise InputError(f"by: there is no column '{name}'. {suggest(name, sources)}")
        chosen = ", ".join(f"{sources[name]}.{identifier(name)}" for name in names)
        positions = ", ".join(str(n) for n in range(1, len(names) + 1))
        return self.query(_WINRATES.format(chosen=chosen, positions=positions))


def _emo(*arguments: str) -> tuple[int, str]:
    """In a process of its own: Dagster's steps would import the caller's script again."""
    command = [sys.executable, "-P", "-m", "emo_assets", *arguments]
    last_line = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                print(line, end="", file=sys.stderr)
                last_line = line.strip() or last_line
        except KeyboardInterrupt:
            # A terminal and Jupyter both interrupt the whole group. It keeps the replies in flight.
            print(process.communicate()[0], file=sys.stderr)
            raise
    return process.returncode, last_line


def _listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame(table.rows, columns=table.columns)
