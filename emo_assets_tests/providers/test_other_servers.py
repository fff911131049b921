"""Servers that are not ours: llama.cpp's, and a LiteLLM proxy with a rate limit in front of it."""

import json
import os
import urllib.error
import urllib.request

import pytest

from emo_assets_tests.lab import bundled_dialogues, free_port, wait_for
from emo_assets_tests.servers import needs_programs, running

pytestmark = [pytest.mark.opt_in, needs_programs("llama-server")]
WRITING = {"max_tokens": 24, "temperature": 0}
# A model this small needs help to end its reason.
JUDGING = {"max_tokens": 300, "temperature": 0, "logit_bias": {"1002": 8}}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    pytest.importorskip("gguf")
    from emo_assets_tests.fakes.to_gguf import convert

    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    convert("HuggingFaceTB/SmolLM2-135M-Instruct", folder / "smol.gguf")
    command = ["llama-server", "-m", folder / "smol.gguf", "--alias", "smol", "-c", 8192, "-np", 2]

    def is_loaded():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health")
        except urllib.error.HTTPError:
            return None

    with running([*command, "--host", "127.0.0.1", "--port", port], folder / "log", port):
        wait_for(is_loaded)
        yield f"http://127.0.0.1:{port}/v1"


def study_on(lab, **server):
    lab.settings["tasks"] = ["classify", "respond"]
    lab.model("smol", inputs=["text"], params=WRITING, **server)
    lab.judge("reader", model="smol", params=JUDGING, **server)


def assert_complete(lab):
    assert set(lab.states("outputs")) == set(lab.states("verdicts")) == {("ok", None)}
    assert all(
        json.loads(result.raw).keys() >= {"reason", "overall"} for result in lab.results("verdicts")
    )
    assert lab.values("SELECT DISTINCT text_tokens_in > 0 AND text_tokens_out > 0 FROM cost") == [
        True
    ]


def test_llama_server_as_a_model_and_as_a_schema_bound_judge(lab, llama):
    study_on(lab, base_url=llama, dialect="llama-server")
    assert lab.emo("doctor").stdout.count("smol is served") == 2
    assert "Proved: smol, reader" in lab.emo("try").stdout
    lab.emo("run")
    assert_complete(lab)

    lab.settings["variants"] = ["text-bare", "audio-neutral"]
    lab.settings["models"]["smol"]["inputs"] = ["text", "audio"]
    assert "audio input is not supported" in lab.emo("try", "smol", expect=3).stdout


@needs_programs("litellm")
def test_a_litellm_proxy_with_a_rate_limit(lab, llama, tmp_path, monkeypatch):
    port = free_port()
    route = {"model": "openai/smol", "api_base": llama, "api_key": "none", "rpm": 6}
    config = {
        "model_list": [{"model_name": "smol", "litellm_params": route}],
        "router_settings": {
            "optional_pre_call_checks": ["enforce_model_rate_limits"],
            "num_retries": 0,
        },
        "general_settings": {"master_key": "sk-key-of-this-proxy"},
    }
    (tmp_path / "proxy.yaml").write_text(json.dumps(config))
    command = [
        "litellm",
        "--config",
        tmp_path / "proxy.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONUNBUFFERED": "1"}
    lab.pool = bundled_dialogues(4)
    study_on(lab, base_url=f"http://127.0.0.1:{port}/v1", api_key_env="PROXY_KEY")
    with running(command, tmp_path / "log", port, env=offline):
        monkeypatch.setenv("PROXY_KEY", "sk-key-of-this-proxy")
        assert "Proved: smol, reader" in lab.emo("try").stdout
        lab.emo("run")
    assert " 429 " in (tmp_path / "log").read_text()
    assert_complete(lab)
