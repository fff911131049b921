"""Real weights, which the first run downloads."""

import importlib
import json
import sys
from functools import partial

import numpy as np
import pytest

from emo_assets.providers.baselines import Likelihood
from emo_assets.providers.hub_models import Transformers
from emo_assets.providers.worker import ISOLATED
from emo_assets_tests.lab import bundled_dialogues, english_dialogues, free_port
from emo_assets_tests.servers import running

GRANITE = "ibm-granite/granite-4.0-350m"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module")
def worker_module():
    """Two of the adapters share one set of weights."""
    loaded = {}

    def load_once(model_class, settings):
        if (key := (model_class, settings["model"])) not in loaded:
            loaded[key] = load(model_class, settings)
        return loaded[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ISOLATED)
        load = importlib.import_module("emo_worker.weights").load
        patch.setattr("emo_worker.weights.load", load_once)
        yield lambda name: importlib.import_module(f"emo_worker.{name}")
    loaded.clear()


def item(task, text, **options):
    return {"task": task, "parts": [{"type": "text", "text": text}], "options": options, "seed": 0}


@pytest.mark.opt_in
def test_batching_and_shared_prefixes_change_no_answer(worker_module):
    engine = Transformers(kind="transformers", model=GRANITE, params={"max_new_tokens": 8})
    adapter = worker_module("chat").Adapter(engine.model_dump() | {"on_gpu": False})
    questions = {"a": " Answer 1, 2 or tie: which is kinder?", "b": " Which is longer, 1 or 2?"}
    items = [item("respond", f"대답하세요: {text}") for text in ("안녕", "오늘 정말 힘든 하루였어")]
    items += [
        item("judge", f"1: 고마워. 2: {text}", questions=questions) for text in ("싫어.", "응.")
    ]
    together = dict(adapter.answer(items))
    adapter.shares_prefixes = False
    for index, one in enumerate(items):
        [(_, alone)] = adapter.answer([one])
        assert alone["text"] == together[index]["text"] != ""
        for axis, logits in alone.get("logits", {}).items():
            assert together[index]["logits"][axis] == pytest.approx(logits, abs=1e-2)


@pytest.mark.opt_in
def test_long_speech_is_cut_at_a_pause_and_none_is_dropped(worker_module):
    speech = np.random.default_rng(0).normal(0, 0.1, 70 * 16_000)
    speech[22 * 16_000 : 23 * 16_000] = 0
    pieces = worker_module("whisper").split_at_pauses(speech)
    assert 22 < len(pieces[0]) / 16_000 < 23 and all(len(p) <= 30 * 16_000 for p in pieces)
    assert np.array_equal(np.concatenate(pieces), speech)


def test_a_cascade_sees_hears_and_speaks(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings["variants"] = ["image-bare", "audio-neutral"]
    lab.settings["models"]["smolvlm"] = {
        "kind": "transformers",
        "model": SMOLVLM,
        "inputs": ["image", "audio"],
        "outputs": ["text", "audio"],
        "ears": "openai/whisper-tiny",
        "voice": "espeak",
        "params": {"max_new_tokens": 8},
        "processor_params": {"do_image_splitting": False},
    }
    lab.run()
    seen, heard = lab.results("outputs")
    assert seen.text and seen.audio.seconds > 0.1
    assert heard.heard and heard.text


@pytest.mark.opt_in
def test_the_embedding_baselines_beat_guessing_and_pass_their_mismatch_control(lab):
    lab.pool = bundled_dialogues(56)
    lab.settings["tasks"] = ["classify", "respond"]
    lab.model("good", tasks=["respond"])
    lab.settings["models"]["nearest"] = {"kind": "embedding"}
    lab.settings["judges"]["similarity"] = {"kind": "embedding", "controls": True}
    lab.run()
    rows = lab.values("SELECT axis, result FROM judge_controls WHERE \"check\" = 'mismatch'")
    assert rows == [("context", "passed"), ("overall", "passed")]
    [said] = lab.values("SELECT sentence FROM findings WHERE kind = 'accuracy'")
    assert "nearest (a baseline) classifies better than" in said


@pytest.mark.opt_in
def test_likelihood_prefers_the_reply_that_fits_and_sharing_prefixes_changes_no_score(
    worker_module,
):
    settings = Likelihood(kind="likelihood", model=GRANITE).model_dump() | {"on_gpu": False}
    adapter = worker_module("likelihood").Adapter(settings)
    texts = [
        "A: 우리 강아지가 아파.\nB:",
        "A: 있잖아.\nB:",
        "강아지 병원은 가 봤어?",
        "기차표는 샀어?",
    ]
    asked = item("judge", "", axes=["overall"])
    asked["parts"] = [{"type": "text", "text": text} for text in texts]
    [(_, reply)] = adapter.answer([asked])
    assert json.loads(reply["text"])["overall"] == "1"
    pairs = [tuple(map(adapter.tokenizer.encode, (texts[0], text))) for text in texts[2:]]
    measure = partial(worker_module("prefixes").mean_log_likelihoods, adapter.model, pairs)
    assert list(measure(True)) == pytest.approx(list(measure(False)), abs=1e-3)


@pytest.mark.opt_in
def test_whisper_understands_piper_and_the_speech_checks_find_no_fault(lab):
    lab.pool = english_dialogues(1)
    lab.settings |= {"language": "en", "variants": ["audio-neutral"], "tts": {"kind": "piper"}}
    lab.settings["intelligibility"] = "openai/whisper-tiny"
    lab.run()
    [(error_rate, n_faulty)] = lab.values(
        "SELECT median_character_error_rate, n_faulty FROM intelligibility"
    )
    assert error_rate < 0.15 and n_faulty == 0


@pytest.mark.opt_in
def test_the_openai_provider_against_transformers_serve(lab, tmp_path):
    pytest.importorskip("fastapi", reason="needs transformers[serving]")
    port = free_port()
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", "--dtype", "float32"]
    served = {
        "base_url": f"http://127.0.0.1:{port}/v1",
        "concurrency": 1,
        "params": {"max_tokens": 8},
    }
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings["variants"] = ["text-bare", "image-bare"]
    lab.model("granite", model=GRANITE, inputs=["text"], **served)
    lab.model("smolvlm", model=SMOLVLM, inputs=["image"], **served)
    with running([*serve, "--host", "127.0.0.1", "--port", port], tmp_path / "log", port):
        lab.run()
    assert lab.values(
        "SELECT model, variant FROM outputs WHERE status = 'ok' AND model <> 'human'"
    ) == [
        ("granite", "text-bare"),
        ("smolvlm", "image-bare"),
    ]
    assert lab.values("SELECT DISTINCT text_tokens_in > 0 FROM cost") == [True]


@pytest.mark.opt_in
def test_an_english_only_whisper_is_fetched_and_hears(lab):
    lab.pool = english_dialogues(1)
    lab.settings |= {"language": "en", "variants": ["audio-neutral"], "tts": {"kind": "piper"}}
    lab.settings["intelligibility"] = "openai/whisper-tiny.en"
    fetched = lab.cli("fetch")
    assert fetched.exit_code == 0 and "whisper-tiny.en is here" in fetched.stdout
    lab.run()
    assert lab.values("SELECT max(character_error_rate) FROM speech_checks")[0] < 0.1
