"""`emo plan` and `emo status` build few calls and results, and must count as if they built all."""

import json
import time
from collections import Counter
from unittest.mock import patch

import pytest

from emo_assets.calls.forecast import Forecast
from emo_assets.calls.readings import Readings
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.tally import Tally
from emo_assets.store.journal import line_of
from emo_assets_tests.fakes.endpoint import completion, error
from emo_assets_tests.lab import bundled_dialogues


def twins(lab):
    """Equal dialogues, equal models, equal stimuli and equal judges all share calls."""
    lab.pool += [lab.pool[0] | {"id": "again"}]
    lab.settings["variants"] = ["text-bare", "text-same"]
    step = {"from": "text-bare", "prompts": {"classify": "{dialogue} {categories}"}}
    lab.settings["derived_variants"] = {"text-same": step}
    lab.model("double", model="good")
    lab.model("weak", repeats=2, system="Be brief.")
    lab.judge("second", model="faithful", anchor="weak", controls=True)


def speech(lab):
    lab.quick_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.model("mute", model="weak", inputs=["image"], speaks=True)
    lab.model("hoarse", voice="espeak", speaks=True)
    lab.judge("listener", model="faithful", modality="audio", controls=True, min_controls=1)
    lab.judge("level", model="faithful", modality="audio", anchor="good", common_voice=True)


def stopping(lab):
    lab.pool = bundled_dialogues(16)
    lab.judge("faithful", stop_early="overall", anchor="good")


def failures(lab):
    replies = {"judge": completion("no verdict"), "respond": error(400, "content_filter")}
    lab.endpoint.override = lambda call: int(call.digest, 16) % 4 == 0 and replies.get(call.task)


def built_in_full(grid):
    forecast = Forecast(grid.store)
    grid.seen_through(forecast).survey()
    return Counter(call.entry for call in forecast.calls.values())


def check_counts(lab):
    study = lab.study()
    calls = built_in_full(Grid(study))
    assert +Counter({entry: row["calls"] for entry, row in lab.plan().items()}) == calls
    status = json.loads(lab.cli("status", "--format", "json").stdout)
    assert sum(row["calls_left"] for row in status) == calls.total()
    quick, full = Tally.afresh(Grid(study)), Tally.of(Grid(study).survey())
    for part in ("statuses", "failures", "waiting", "unsettled"):
        assert getattr(quick, part) == getattr(full, part)
    return calls.total()


@pytest.mark.parametrize("kind", [twins, speech, stopping, failures])
def test_the_counts_are_those_of_every_call_and_result_built_in_full(lab, kind):
    lab.model("good")
    lab.model("weak")
    lab.judge("faithful", controls=True, min_controls=2)
    kind(lab)
    at_first = check_counts(lab)
    lab.settings["models"]["weak"]["daily_calls"] = 1
    lab.settings["judges"]["faithful"]["daily_calls"] = 3
    lab.run()
    assert 0 < check_counts(lab) < at_first
    for entry in (lab.settings["models"]["weak"], lab.settings["judges"]["faithful"]):
        del entry["daily_calls"]
    lab.run()
    assert check_counts(lab) == 0


@pytest.fixture
def judged(lab):
    for name in ("good", "weak", "hoarse"):
        lab.model(name)
    lab.judge("faithful")
    lab.run()
    return lab


def n_left(lab):
    return lab.plan()["judges.faithful"]["calls"]


def test_verdicts_that_a_run_has_settled_are_not_read_again(judged):
    with patch.object(Readings, "decoded", autospec=True, side_effect=Readings.decoded) as decoded:
        assert n_left(judged) == 0
    assert {call.args[1]["task"] for call in decoded.call_args_list} == {"respond"}


def test_they_count_again_once_an_answer_is_lost_or_the_question_changes(judged):
    [journal] = (f for f in judged.data.glob("store/journal/*") if b'"judge"' in f.read_bytes())
    records = [json.loads(line) for line in journal.read_bytes().splitlines()]
    records.remove(next(record for record in records if record["type"] == "answer"))
    journal.write_bytes(b"".join(line_of(record) for record in records))
    assert n_left(judged) == 1
    judged.settings["judges"]["faithful"]["system"] = "Be strict."
    assert n_left(judged) == 2 * 6 * 2


def test_a_slow_command_says_within_seconds_what_it_is_doing(lab):
    lab.pool = [
        dialogue | {"id": f"{dialogue['id']}-{n}", "situation": str(n)}
        for n in range(40)
        for dialogue in bundled_dialogues(56)
    ]
    lab.settings |= {"variants": ["text-bare", "text-ctx"], "tasks": ["classify", "respond"]}
    for number in range(20):
        lab.model(f"model-{number}")
    lab.judge("faithful", controls=True)
    started = time.monotonic()
    with lab.start("status") as process:
        line, seconds = process.stderr.readline(), time.monotonic() - started
        is_at_work = process.poll() is None
        process.kill()
    assert line.startswith("Reading the") and is_at_work and seconds < 20
