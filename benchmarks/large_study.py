"""`emo plan` and `emo status` on a study with eight models and all of KoED."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import Line, cost_of
from benchmarks.whole_run import KOED, NEEDS_KOED, usable_koed
from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.spending import on_the_bill
from emo_assets.calls.state import State
from emo_assets.settings import DEFAULTS_VERSION
from emo_assets.study.variants import DEFAULT_VARIANTS
from emo_assets_tests.fakes.endpoint import USAGE, Endpoint
from emo_assets_tests.lab import EMO, Lab

N_DIALOGUES, N_MODELS = 1_360, 8


def before_any_call(folder: Path) -> Iterator[Line]:
    if not KOED.exists():
        yield Line("`emo plan` and `emo status`", NEEDS_KOED)
        return
    with closing(Endpoint()) as endpoint:
        lab = unasked_study(folder, endpoint)
        n_calls = sum(row["calls"] for row in lab.plan().values())
    for command in ("plan", "status"):
        yield _timed(f"`emo {command}`, with {n_calls:,} calls to make", command, lab.file)


def with_answers(folder: Path) -> Iterator[Line]:
    if not KOED.exists():
        yield Line("`emo status` on a full store", NEEDS_KOED)
        return
    with closing(Endpoint()) as endpoint:
        lab, n_answers = answered_study(folder, endpoint)
    yield _timed(f"`emo status`, with {n_answers:,} answers stored", "status", lab.file)


def unasked_study(folder: Path, endpoint: Endpoint) -> Lab:
    lab = _eight_models(folder, endpoint, N_DIALOGUES, speaks=True)
    lab.settings["variants"] = DEFAULT_VARIANTS
    lab.judge("listener", modality="audio", controls=True)
    lab.save()
    return lab


def answered_study(folder: Path, endpoint: Endpoint) -> tuple[Lab, int]:
    """All its variants are text, since half a million real calls would take hours."""
    lab = _eight_models(folder, endpoint, 1_200, speaks=False)
    lab.judge("anchored", anchor="human", controls=True)
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    prompts = {"classify": "{dialogue}\n감정은? {categories}", "respond": "{dialogue}\n답은?"}
    lab.settings["derived_variants"] = {
        f"{source}-terse": {"from": source, "prompts": prompts}
        for source in lab.settings["variants"]
    }
    grid = lab.grid()
    grid.store.open_for_answers()
    answering = grid.seen_through(_AnswersAtOnce(grid.store))
    for partition in answering.partitions():
        answering.results(partition, write=True)
    return lab, len(grid.store.answers)


class _AnswersAtOnce(Answers):
    """Stores a reply to each call as it is looked up, with the fields that a run would store."""

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        if (call.key, 0) not in self.store.answers:
            text = f"그랬구나. 정말 마음이 많이 쓰였겠다. 괜찮다면 더 이야기해 줄래? {call.key}"
            if axes := call.request.options.get("axes"):
                reason = f"The first reply answers what was said, and is the warmer. {call.key}"
                text = json.dumps({"reason": reason} | dict.fromkeys(axes, "1"))
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            body = json.dumps({"id": "1", "model": "planted", "choices": [choice], "usage": USAGE})
            record = {"key": call.key, "attempt": 0, "task": call.request.task, "seconds": 1.0}
            record |= {"engine": call.engine.identity, "defaults": DEFAULTS_VERSION}
            record |= {"is_counted": False, "served": "planted", "format": "chat", "body": body}
            self.store.add("answer", False, **record, **on_the_bill(call.entry, call.engine))
        return super().ask(call, fault, tries)


def _eight_models(folder: Path, endpoint: Endpoint, n_dialogues: int, speaks: bool) -> Lab:
    lab = Lab(folder, endpoint)
    lab.pool = _filled_up(usable_koed(folder), n_dialogues)
    lab.settings |= {"tasks": ["classify", "respond"], "categories": "pool"}
    for number in range(N_MODELS):
        lab.model(f"model-{number}", speaks=speaks, prices={"text_in": 1, "text_out": 2})
    lab.judge("reader", controls=True, prices={"text_in": 1, "text_out": 2})
    return lab


def _filled_up(pool: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Numbered copies stand in for KoED's dialogues that are not usable."""
    copies = []
    for dialogue in pool:
        turns = [turn | {"text": f"2. {turn['text']}"} for turn in dialogue["turns"]]
        copies.append(dialogue | {"id": f"{dialogue['id']}-2", "turns": turns})
    return [*pool, *copies][:count]


def _timed(work: str, command: str, file: Path) -> Line:
    seconds = median(cost_of(EMO, command, "--study", file).seconds for _ in range(3))
    gigabytes = cost_of(EMO, command, "--study", file, weighs=True).gigabytes
    return Line(work, f"{seconds:.1f} s, {gigabytes:.2f} GB")
