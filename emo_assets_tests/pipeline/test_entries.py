"""An entry's name must stand for that entry's answers."""

import re
from contextlib import closing

import pytest

from emo_assets_tests.fakes.endpoint import GOOD, Endpoint, Response, completion
from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import bundled_dialogues
from emo_assets_tests.released import as_format_1


@pytest.fixture
def elsewhere():
    with closing(Endpoint()) as server:
        yield server


@pytest.mark.parametrize("is_old", [False, True])
def test_another_server_under_another_name_is_asked_about(lab, elsewhere, is_old):
    qwen = lab.model("qwen", model="good")
    lab.run()
    if is_old:
        as_format_1(lab)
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


def test_a_new_address_stops_the_entry_until_the_user_says_that_it_moved(lab, elsewhere):
    lab.model("good")
    lab.run()
    good = lab.model("good", base_url=elsewhere.url)
    lab.pool = bundled_dialogues(3)
    stopped = lab.cli("run")
    assert stopped.exit_code == 2 and f'moved_from = ["{lab.endpoint.url}"]' in stopped.stderr
    assert "moved_from" in lab.cli("plan").stderr
    assert lab.run() == elsewhere.calls == []
    good["moved_from"] = lab.endpoint.url
    lab.run()
    assert len(elsewhere.take()) == 1
    assert lab.run() == elsewhere.calls == []


def test_entries_that_differ_only_in_name_are_called_one(lab):
    for name in ("a", "b", "c"):
        lab.model(name, model="good")
    lab.model("d", model="good", system="Be kind.")
    said = "models.a: it shares one set of answers with models.b and models.c, paid for once"
    assert said in lab.cli("plan").stderr and said in lab.cli("doctor").stdout
    assert sum(row["calls"] for row in lab.plan().values()) == len(lab.run()) == 4


def served_as(name):
    return Response(completion(GOOD).body | {"model": name})


@pytest.mark.parametrize("is_old", [False, True])
def test_another_snapshot_in_mid_run_enters_no_table_and_stops_the_entry(lab, is_old):
    good = lab.model("good", concurrency=1)
    lab.endpoint.override = lambda call: served_as("good-may")
    lab.run()
    if is_old:
        as_format_1(lab)
    lab.pool = bundled_dialogues(6)
    lab.endpoint.override = lambda call: served_as("good-june")
    assert len(lab.run()) == 1 and lab.run() == []
    assert lab.values("SELECT count(*) FROM outputs WHERE model = 'good' AND status = 'ok'") == [2]
    stopped = lab.cli("run")
    assert stopped.exit_code == 2 and 'moved_from = ["good-may"]' in stopped.stderr
    good["moved_from"] = ["good-may"]
    assert len(lab.run()) == 3
    assert lab.values("SELECT served_model FROM served_models") == ["good-june", "good-may"]
    lab.cli("report")
    methods = (lab.data / "report" / "index.html").read_text("utf-8")
    assert "good-may" in methods and "good-june" in methods


def test_new_weights_in_the_same_folder_do_not_inherit_the_answers(lab, tmp_path):
    (folder := tmp_path / "tuned").mkdir()
    (folder / "model.safetensors").write_bytes(b"first")
    tuned = {"kind": "transformers", "model": str(folder), "python": fake_python(tmp_path)}
    lab.settings["models"]["tuned"] = tuned
    lab.run()
    (folder / "model.safetensors").write_bytes(b"first")
    assert lab.grid().questions() == []
    (folder / "model.safetensors").write_bytes(b"later")
    stopped = lab.cli("run")
    assert stopped.exit_code == 2 and "If it is another model" in stopped.stderr
    tuned["revision"] = "second"
    assert lab.grid().questions() == [] and lab.plan()["models.tuned"]["calls"] == 2


def test_a_credential_in_params_is_refused_and_its_variable_keeps_the_answers(lab, monkeypatch):
    secret = "sk-0123456789abcdef0123"
    good = lab.model("good", params={"extra": {"api_key": secret}})
    refused = lab.cli("plan")
    assert refused.exit_code == 2 and secret not in refused.output
    assert 'params.extra.api_key = "${PARAM_API_KEY}"' in refused.stderr
    with monkeypatch.context() as as_released:
        as_released.setattr("emo_assets.providers.engine.without_credentials", lambda v: (v, {}))
        lab.run()
    monkeypatch.setenv("PARAM_API_KEY", secret)
    good["params"] = {"extra": {"api_key": "${PARAM_API_KEY}"}}
    good["keeps_answers"] = re.search('keeps_answers = "(.*?)"', refused.stderr)[1]
    lab.pool = bundled_dialogues(3)
    [call] = lab.run()
    assert call.body["extra"] == {"api_key": secret}
