"""The call engine, which syncs every reply to disk, beside a bare asyncio loop."""

import asyncio
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import openai

from benchmarks.measure import Line, cost_of
from emo_assets.calls.call import Call
from emo_assets.calls.dispatch import Dispatch
from emo_assets.pipeline.grid import Grid
from emo_assets.records import Request
from emo_assets.study.load import load_study
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import Lab

CALLS, LATENCY, CONCURRENCY = 2_240, 0.1, 32
PROMPTS = [f"{number}번째 이야기에 대답해 주세요." for number in range(CALLS)]


def measure(folder: Path) -> Iterator[Line]:
    seconds: dict[str, list[float]] = {"ours": [], "bare": []}
    with closing(Endpoint(LATENCY, keep_calls=False)) as endpoint:
        for repeat in range(3):
            lab = Lab(folder / str(repeat), endpoint)
            lab.model("good", concurrency=CONCURRENCY)
            for side, found in seconds.items():
                output = cost_of(sys.executable, "-m", __name__, side, lab.save()).output
                found.append(float(output.split()[-1]))
        assert endpoint.n_calls == 6 * CALLS
    ours, bare = map(median, seconds.values())
    work = f"Call engine, {CALLS:,} calls"
    yield Line(work, f"{ours:.1f} s", f"asyncio loop {bare:.1f} s", f"{ours / bare:.2f}×")


def _ours(grid: Grid) -> None:
    engine = grid.study.models["good"].engine
    calls = [Call("models.good", engine, Request("respond", (prompt,))) for prompt in PROMPTS]
    list(Dispatch(grid.study, grid.answers, calls[0], threading.Event()).run(calls))
    assert len(grid.store.answers) == CALLS


async def _bare(url: str) -> None:
    client, room = openai.AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(CONCURRENCY)

    async def ask(prompt: str) -> None:
        async with room:
            messages = [{"role": "user", "content": prompt}]
            await client.chat.completions.create(model="good", messages=messages)

    await asyncio.gather(*map(ask, PROMPTS))


if __name__ == "__main__":
    study_grid = Grid(load_study(Path(sys.argv[2])))
    started = time.monotonic()
    if sys.argv[1] == "ours":
        _ours(study_grid)
    else:
        asyncio.run(_bare(study_grid.study.models["good"].engine.base_url))
    print(time.monotonic() - started)
