"""An entry's name must stand for that entry's answers."""

import json
from contextlib import closing

import pytest

from emo_assets_tests.fakes.endpoint import Endpoint


@pytest.fixture
def elsewhere():
    with closing(Endpoint()) as server:
        yield server


def as_the_release_wrote_them(lab):
    for segment in (lab.data / "store" / "journal").iterdir():
        records = map(json.loads, segment.read_text().splitlines())
        kept = ({k: v for k, v in r.items() if k not in ("host", "engine")} for r in records)
        segment.write_text("".join(json.dumps(record) + "\n" for record in kept))


@pytest.mark.parametrize("is_old", [False, True])
def test_another_server_under_another_name_is_asked_about(lab, elsewhere, is_old):
    qwen = lab.model("qwen", model="good")
    lab.run()
    if is_old:
        as_the_release_wrote_them(lab)
    qwen["enabled"] = False
    gemma = lab.model("gemma", model="good", base_url=elsewhere.url)
    for command in ("run", "plan", "report", "doctor"):
        told = lab.cli(command)
        assert told.exit_code == 2 and f'moved_from = "{lab.endpoint.url}"' in told.output
    gemma["moved_from"] = lab.endpoint.url
    lab.run()
    assert elsewhere.calls == [] and set(lab.states("outputs")) == {("ok", None)}
    del gemma["moved_from"]
    gemma["revision"] = "gemma"
    lab.run()
    assert len(elsewhere.calls) == 2


def test_moving_a_server_is_free_and_is_mentioned(lab, elsewhere):
    lab.model("good")
    lab.run()
    lab.model("good", base_url=elsewhere.url)
    assert "taken to have moved" in lab.cli("plan").stderr
    assert lab.run() == elsewhere.calls == []


def test_entries_that_differ_only_in_name_are_called_one(lab):
    for name in ("a", "b", "c"):
        lab.model(name, model="good")
    lab.model("d", model="good", system="Be kind.")
    said = "models.a: it shares one set of answers with models.b and models.c, paid for once"
    assert said in lab.cli("plan").stderr and said in lab.cli("doctor").stdout
    assert sum(row["calls"] for row in lab.plan().values()) == len(lab.run()) == 4
