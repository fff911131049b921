import json
from collections import namedtuple

import pytest

from emo_assets_tests.fakes.endpoint import Response, error
from emo_assets_tests.lab import free_port


def problems(lab):
    result = lab.cli("doctor", "--format", "json")
    found = [row for row in json.loads(result.stdout) if row["level"] != "ok"]
    assert all(row["fix"] for row in found) and not lab.endpoint.calls
    assert result.exit_code == (2 if any(row["level"] == "error" for row in found) else 0)
    return " | ".join(" ".join(row.values()) for row in found)


def test_a_sound_study_has_no_finding(lab):
    lab.model("good")
    assert problems(lab) == ""


@pytest.mark.parametrize(
    ("settings", "finding"),
    [
        ({"api_key_env": "ABSENT_KEY"}, "Put ABSENT_KEY=... in the study's .env"),
        ({"model": "goood"}, "does not list goood Set model to one of: good"),
    ],
)
def test_a_wrong_entry(lab, settings, finding):
    lab.model("good", **settings)
    assert finding in problems(lab)


def test_a_server_that_is_down_refuses_the_key_or_announces_a_shutdown(lab):
    model = lab.model("good")
    lab.endpoint.override = lambda call: error(401)
    assert "bad key" in problems(lab)
    lab.endpoint.override = lambda c: Response(
        {"data": [{"id": "good", "shutdown_date": "2999-01-01"}]}
    )
    assert problems(lab).startswith("warning models.good good retires on 2999-01-01")
    model["base_url"] = f"http://127.0.0.1:{free_port()}/v1"
    assert "does not answer Start its server" in problems(lab)


def test_a_missing_environment_gpu_and_disk(lab, cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(1e6))
    lab.settings["gpus"] = [0, 1]
    lab.settings["models"]["qwen"] = {"kind": "qwen-omni", "model": "q", "python": "envs/qwen"}
    found = problems(lab)
    assert "Run `emo env qwen`" in found and "Free some space" in found
    assert "gpus: 1 no such GPU Set gpus = [0]" in found and "gpus: 0" not in found


def test_a_key_that_may_not_list_models_is_not_called_bad(lab):
    lab.model("good")
    lab.endpoint.override = lambda call: error(403, "Missing scope for this key: model.read")
    assert problems(lab).startswith("warning models.good the key may not list models")


def test_settings_that_are_known_to_mislead(lab):
    lab.endpoint.override = lambda c: Response({"data": [{"id": "Qwen2.5-Omni-7B"}]})
    qwen = lab.model("qwen", speaks=True, model="Qwen2.5-Omni-7B", dialect="vllm-omni")
    lab.judge("ears", model="Qwen2.5-Omni-7B", dialect="vllm", modality="audio")
    assert "system message" in problems(lab) and "--interleave-mm-strings" in problems(lab)
    qwen["system"] = "You are Qwen."
    assert "system message" not in problems(lab)


def test_a_retired_name_is_fine_on_a_server_that_still_lists_it(lab):
    lab.endpoint.override = lambda call: Response({"data": [{"id": "kanana-o"}]})
    lab.model("kanana", model="kanana-o")
    assert problems(lab) == ""
