"""The calls that MiniCPM-o's remote code documents. No real weights are involved."""

import base64
import importlib
import io
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import soundfile

from emo_assets.providers.worker import ISOLATED
from emo_assets.study.engines import Omni
from emo_assets_tests.fakes.endpoint import noise, wav_of

pytestmark = pytest.mark.slow


@pytest.fixture
def loaded(monkeypatch):
    monkeypatch.syspath_prepend(ISOLATED)
    module = importlib.import_module("emo_worker.minicpm_o")
    monkeypatch.setattr(module, "transformers", MagicMock())
    adapter = module.Adapter(Omni(kind="minicpm-o", model="m").model_dump() | {"on_gpu": False})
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
