"""The calls that MiniCPM-o's remote code documents. No real weights are involved."""

import base64
import importlib
import io
from types import SimpleNamespace
from unittest.mock import DEFAULT, MagicMock

import pytest
import soundfile

from emo_assets.providers.omni import MiniCPM
from emo_assets.providers.worker import ISOLATED
from emo_assets_tests.fakes.endpoint import noise, wav_of


@pytest.fixture
def loaded(monkeypatch):
    monkeypatch.syspath_prepend(ISOLATED)
    module = importlib.import_module("emo_worker.minicpm_o")
    monkeypatch.setattr(module, "transformers", MagicMock())
    monkeypatch.setattr(module, "snapshot_download", lambda name, revision: f"cache/{name}")
    adapter = module.Adapter(MiniCPM(kind="minicpm-o", model="m").model_dump() | {"on_gpu": False})
    return adapter, module


def ask(adapter, parts, want_audio):
    [(_, reply)] = adapter.answer(
        [{"parts": parts, "want_audio": want_audio, "options": {}, "seed": 1}]
    )
    return reply, adapter.model.chat.call_args.kwargs


def test_speech_from_text_needs_the_tts_template_and_a_voice_prompt(loaded):
    adapter, module = loaded
    waveform = module.torch.full((2400,), 0.25)
    adapter.model.chat.return_value = SimpleNamespace(
        text="네", audio_wav=waveform, sampling_rate=24_000
    )
    reply, sent = ask(adapter, [{"type": "text", "text": "안녕"}], want_audio=True)
    assert sent["use_tts_template"] and sent["generate_audio"] and sent["sampling"]
    assert sent["msgs"] == [
        adapter.model.get_sys_prompt.return_value,
        {"role": "user", "content": ["안녕"]},
    ]
    adapter.model.tts.float.assert_called_once()
    assert soundfile.info(io.BytesIO(base64.b64decode(reply["audio"]))).duration == 0.1


def test_sound_goes_in_as_16_khz_samples_and_text_comes_back_alone(loaded, tmp_path):
    adapter, module = loaded
    (tmp_path / "in.wav").write_bytes(wav_of(noise("in", 0.5)))
    adapter.model.chat.return_value = "슬픔"
    reply, sent = ask(
        adapter, [{"type": "audio", "path": str(tmp_path / "in.wav")}], want_audio=False
    )
    assert sent["msgs"][0]["content"][0].shape == (8000,) and "generate_audio" not in sent
    assert reply == {"text": "슬픔", "truncated": False}
    loading = module.transformers.AutoModel.from_pretrained.call_args.kwargs
    assert loading["trust_remote_code"] and loading["attn_implementation"] == "sdpa"


def test_remote_code_that_imports_flash_attention_loads_without_it(loaded, tmp_path):
    _, module = loaded
    (remote := tmp_path / "modeling.py").write_text("import torch\nimport flash_attn\n")
    with pytest.raises(ImportError, match="flash_attn"):
        module.dynamic_module_utils.check_imports(remote)
    load = module.transformers.AutoModel.from_pretrained
    load.side_effect = lambda *_, **__: module.dynamic_module_utils.check_imports(remote) or DEFAULT
    module.Adapter(MiniCPM(kind="minicpm-o", model="m").model_dump() | {"on_gpu": False})
    assert load.call_args.args == ("cache/m",)


def test_the_text_is_kept_when_speech_fails(loaded):
    adapter, _ = loaded
    adapter.model.chat.side_effect = [RuntimeError("no CUDA"), "네"]
    reply, _ = ask(adapter, [{"type": "text", "text": "안녕"}], want_audio=True)
    assert reply["text"] == "네" and "audio" not in reply and "CUDA" in reply["no_audio_because"]
