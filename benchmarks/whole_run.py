"""A whole `emo run`: rendering, calls, Dagster's records, tables and report."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.engine import CONCURRENCY, LATENCY
from benchmarks.measure import Cost, Line, cost_of
from emo_assets.study.variants import DEFAULT_VARIANTS
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import EMO, REFERENCE, Lab, bundled_dialogues

INSPECT = "inspect-ai==0.3.298"
KOED = REFERENCE / "KoED.json"
NEEDS_KOED = "skipped: set EMO_REFERENCE to a folder with KoED.json"


def beside_inspect(folder: Path) -> Iterator[Line]:
    python, script = _inspect_python(folder), Path(__file__).with_name("inspect_peer.py")
    seconds: dict[str, list[float]] = defaultdict(list)
    for repeat in range(3):
        with closing(Endpoint(LATENCY, keep_calls=False)) as endpoint:
            started = time.monotonic()
            seconds["first"].append(_run(folder / str(repeat), endpoint, _copies(1)).seconds)
            seconds["wait"].append(endpoint.first_call_at - started)
            calls = endpoint.n_calls
            seconds["again"].append(_run(folder / str(repeat), endpoint, _copies(1)).seconds)
            seconds["peer"].append(cost_of(python, script, endpoint.url, calls, cwd=folder).seconds)
            assert endpoint.n_calls == 2 * calls
    peer = median(seconds["peer"])
    for name, work in (
        ("first", f"`emo run`, 56 dialogues, {calls:,} calls"),
        ("wait", "Time to its first model call"),
        ("again", "The same run again, with no call"),
    ):
        own = median(seconds[name])
        yield Line(work, f"{own:.1f} s", f"Inspect AI {peer:.1f} s", f"{own / peer:.2f}×")


def disk(folder: Path) -> Iterator[Line]:
    if not KOED.exists():
        yield Line("Disk", NEEDS_KOED)
        return
    cost_of(EMO, "pool", KOED, "--out", folder / "drawn.json")
    with closing(Endpoint(keep_calls=False)) as endpoint:
        _run(folder, endpoint, json.loads((folder / "drawn.json").read_bytes()))
    files = list((folder / "data").rglob("*"))
    speech = (file for file in files if file.suffix in (".wav", ".flac"))
    yield Line("Disk for the speech of 56 KoED dialogues", _disk_of(speech))
    yield Line("Their whole `data_dir`", _disk_of(files))


def _disk_of(files: Iterable[Path]) -> str:
    """The report's media are links, and count once."""
    blocks = {stat.st_ino: stat.st_blocks for stat in map(Path.stat, files)}
    return f"{512 * sum(blocks.values()) / 1e6:.0f} MB"


def ten_times(folder: Path) -> Iterator[Line]:
    with closing(Endpoint(LATENCY, keep_calls=False)) as endpoint:
        small, large = (
            _run(folder / str(56 * n), endpoint, _copies(n), weighs=True) for n in (1, 10)
        )
    ratios = large.seconds / small.seconds, large.gigabytes / small.gigabytes
    result = "{:.1f}× time, {:.1f}× memory".format(*ratios)
    yield Line("560 dialogues", _both(large), f"56: {_both(small)}", result)


def all_of_koed(folder: Path) -> Iterator[Line]:
    if not KOED.exists():
        yield Line("All of KoED", NEEDS_KOED)
        return
    pool = usable_koed(folder)
    cost_of(EMO, "pool", KOED, "--out", folder / "drawn.json")
    drawn = json.loads((folder / "drawn.json").read_bytes())
    # The small study is of KoED too, since the time of a call depends on the length of its speech.
    with closing(Endpoint(LATENCY, keep_calls=False)) as endpoint:
        small = _run(folder / "small", endpoint, drawn, weighs=True)
        small_per_call = small.seconds / endpoint.n_calls
    with closing(Endpoint(LATENCY, keep_calls=False)) as endpoint:
        whole = _run(folder / "whole", endpoint, pool, weighs=True, categories="pool")
        again = _run(folder / "whole", endpoint, pool, categories="pool")
    per_call = whole.seconds / endpoint.n_calls
    yield Line(
        f"All of KoED: {len(pool):,} dialogues, {endpoint.n_calls:,} calls",
        f"{_both(whole)}, {1000 * per_call:.1f} ms a call",
        f"{len(drawn)} of them: {1000 * small_per_call:.1f} ms a call",
        f"{per_call / small_per_call:.2f}×",
    )
    yield Line("The same run again, with no call", f"{again.seconds:.0f} s")


def usable_koed(folder: Path) -> list[dict[str, Any]]:
    cost_of(EMO, "pool", KOED, "--all", "--out", folder / "all.json")
    return json.loads((folder / "all.json").read_bytes())


def _run(
    folder: Path,
    endpoint: Endpoint,
    pool: list[dict[str, Any]],
    weighs: bool = False,
    **settings: str,
) -> Cost:
    lab = Lab(folder, endpoint)
    lab.pool = pool
    lab.settings |= {"tasks": ["classify", "respond"], "variants": DEFAULT_VARIANTS, **settings}
    # The models together keep as many calls open as the peer does, and so do the judges.
    share = {"concurrency": CONCURRENCY // 2}
    lab.model("good", speaks=True, **share)
    lab.model("weak", speaks=True, **share)
    lab.judge("reader", model="faithful", anchor="human", **share)
    lab.judge("listener", model="faithful", modality="audio", **share)
    return cost_of(EMO, "run", "--study", lab.save(), weighs=weighs)


def _copies(count: int) -> list[dict[str, Any]]:
    """Every turn is numbered, so that no two dialogues share a picture, a clip or a call."""
    return [
        sample
        | {"id": f"{sample['id']}-{n}", "turns": [f"{n}. {t['text']}" for t in sample["turns"]]}
        for n in range(count)
        for sample in bundled_dialogues(56)
    ]


def _both(cost: Cost) -> str:
    return f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB"


def _inspect_python(folder: Path) -> Path:
    if given := os.environ.get("EMO_INSPECT_ENV"):
        return Path(given) / "bin" / "python"
    python = folder / "inspect" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", folder / "inspect"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", INSPECT, "openai"], check=True)
    return python
