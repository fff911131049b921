"""How long the light commands take to start."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measure import Line, cost_of
from emo_assets_tests.lab import EMO


def measure(folder: Path) -> Iterator[Line]:
    def seconds(*command: str) -> float:
        return median(cost_of(*command, cwd=folder).seconds for _ in range(7))

    (folder / "study.toml").write_text('data_dir = "data"\n')
    (folder / "v.csv").write_text("sample_id,first_model,second_model,verdict\n1,a,b,1\n")
    cost_of(EMO, "import", "verdicts", "v.csv", cwd=folder)
    peer = seconds(sys.executable, "-c", "import duckdb")
    for arguments in (["--help"], ["query", "FROM winrate_overall"]):
        ours = seconds(EMO, *arguments)
        beside = f"`import duckdb` {peer:.2f} s"
        yield Line(f"`emo {arguments[0]}`", f"{ours:.2f} s", beside, f"{ours - peer:+.2f} s")
