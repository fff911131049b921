"""`make bench`: each line beside its peer, as a Markdown table. Name some to run only those."""

import argparse
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import (
    engine,
    faults,
    findings,
    hearing,
    large_study,
    local,
    startup,
    tables,
    whole_run,
)
from benchmarks.measure import Line

BENCHMARKS: dict[str, Callable[[Path], Iterator[Line]]] = {
    "engine": engine.measure,
    "run": whole_run.beside_inspect,
    "disk": whole_run.disk,
    "scale": whole_run.ten_times,
    "plan": large_study.before_any_call,
    "status": large_study.with_answers,
    "local": local.measure,
    "tables": tables.measure,
    "startup": startup.measure,
    "faults": faults.measure,
    "findings": findings.measure,
    "detect": findings.planned,
    "hearing": hearing.simulated,
    "speech": hearing.on_recordings,
    "koed": whole_run.all_of_koed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    parser.add_argument("--keep", type=Path, help="leave the studies in this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {min(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}\n")
    print("| Work | Here | Beside | Result |\n|---|---|---|---|")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            for line in BENCHMARKS[name](folder):
                print("|", " | ".join(line), "|", flush=True)


main()
