"""Voices that run on this CPU. None follows an instruction, so a tone is pitch and rate."""

import _ctypes
import atexit
import ctypes
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import espeakng_loader

from emo_assets.audio import SPEECH_RATE, Clip
from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.records import Raw, Request

_SYNCHRONOUS, _RATE, _PITCH, _UTF8, _BY_CHARACTER = 2, 1, 3, 1, 1
_DO_NOT_EXIT = 0x8000
_LONGEST_PATH = 120
_NORMAL_PITCH = 50
_PIPER_VOICES = "rhasspy/piper-voices"
_SUPERTONIC_RATE = 44_100
_SUPERTONIC_SPEED = 1.05
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
# eSpeak's state is global to the process.
_espeak_in_use = threading.Lock()
_unload = getattr(_ctypes, "FreeLibrary" if sys.platform == "win32" else "dlclose")


def _reply(clip: Clip) -> Raw:
    # Without a sample, no FLAC file is written at all.
    return Raw("flac", clip.flac()) if len(clip.samples) else Raw("sound", clip.wav())


@cache
def _espeak_data() -> Path:
    data = Path(espeakng_loader.get_data_path())
    if len(bytes(data)) <= _LONGEST_PATH:
        return data
    # It keeps the path in a short buffer, and goes on reading its voices from there.
    link = Path(tempfile.mkdtemp()) / data.name
    link.symlink_to(data, target_is_directory=True)
    atexit.register(shutil.rmtree, link.parent, ignore_errors=True)
    return link


@contextmanager
def _fresh_espeak() -> Iterator[tuple[ctypes.CDLL, int]]:
    """Its waves go on from the last text, and only loading it again resets them."""
    with _espeak_in_use:
        library, data = ctypes.CDLL(espeakng_loader.get_library_path()), _espeak_data()
        try:
            rate = library.espeak_Initialize(_SYNCHRONOUS, 0, bytes(data), _DO_NOT_EXIT)
            if rate <= 0:
                fix = "Install under a shorter path."
                raise Stopped("not_installed", f"eSpeak cannot read {data}. {fix}")
            library.espeak_ng_SetRandSeed(ctypes.c_long(1))
            try:
                yield library, rate
            finally:
                library.espeak_Terminate()
        finally:
            _unload(library._handle)


class EspeakVoice(Provider):
    def __init__(self, words_per_minute: int) -> None:
        self._words_per_minute = words_per_minute

    def answer(self, request: Request) -> Raw:
        chunks: list[bytes] = []

        def collect(samples: int, count: int, events: Any) -> int:
            chunks.append(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
            return 0

        callback = _Callback(collect)
        options = request.options
        # Control characters would be taken as commands, and a NUL would end the text.
        text = "".join(c if c.isprintable() else " " for c in request.text).encode()
        with _fresh_espeak() as (library, rate):
            library.espeak_SetSynthCallback(callback)
            if library.espeak_SetVoiceByName(options["voice"].encode()):
                raise Stopped("no_voice", f"eSpeak has no voice '{options['voice']}'. Try 'ko+f3'.")
            library.espeak_SetParameter(_RATE, round(self._words_per_minute * options["rate"]), 0)
            library.espeak_SetParameter(_PITCH, round(_NORMAL_PITCH * options["pitch"]), 0)
            size = ctypes.c_size_t(len(text) + 1)
            if code := library.espeak_Synth(text, size, 0, _BY_CHARACTER, 0, _UTF8, None, None):
                raise CallFailed("provider_error", f"eSpeak returned {code}")
        return _reply(Clip.from_pcm(b"".join(chunks), rate).at(SPEECH_RATE))


class PiperVoice(Provider):
    def __init__(self, folder: Path, revision: str | None) -> None:
        try:
            import piper
        except ImportError:
            raise Stopped("not_installed", "this voice needs: pip install piper-tts") from None
        self._piper = piper
        self._voice = cache(lambda name: self._load(name, folder, revision))

    def _load(self, name: str, folder: Path, revision: str | None) -> Any:
        """`name` is one of rhasspy/piper-voices, or the path of an .onnx file."""
        from huggingface_hub import hf_hub_download

        try:
            if name.endswith(".onnx"):
                return self._piper.PiperVoice.load(folder / Path(name).expanduser())
            locale, speaker, quality = name.split("-")
            stem = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
            fetch = partial(hf_hub_download, _PIPER_VOICES, revision=revision)
            return self._piper.PiperVoice.load(fetch(stem), fetch(f"{stem}.json"))
        except Exception as error:
            # The hub and ONNX Runtime each have errors of their own.
            fix = "Name one like 'en_US-john-medium', or an .onnx file."
            raise Stopped("no_voice", f"Piper cannot load '{name}': {error}. {fix}") from None

    def answer(self, request: Request) -> Raw:
        voice = self._voice(request.options["voice"])
        # At its full volume every clip would touch full scale.
        pace = self._piper.SynthesisConfig(length_scale=1 / request.options["rate"], volume=0.8)
        # Double brackets would be read as phonemes.
        text = "".join(c if c.isprintable() and c not in "[]" else " " for c in request.text)
        pcm = b"".join(chunk.audio_int16_bytes for chunk in voice.synthesize(text, pace))
        return _reply(Clip.from_pcm(pcm, voice.config.sample_rate).at(SPEECH_RATE))


class SupertonicVoice(Provider):
    def __init__(self, model_dir: Path | None) -> None:
        try:
            import supertonic
        except ImportError:
            raise Stopped("not_installed", "this voice needs: pip install supertonic") from None
        offline = {"model_dir": model_dir, "auto_download": False} if model_dir else {}
        self._tts = supertonic.TTS(**offline)

    def answer(self, request: Request) -> Raw:
        voice = request.options["voice"]
        try:
            style = self._tts.get_voice_style(voice_name=voice)
        except (FileNotFoundError, ValueError) as error:
            raise Stopped("no_voice", f"Supertonic has no voice '{voice}': {error}") from None
        speed = min(2.0, max(0.7, _SUPERTONIC_SPEED * request.options["rate"]))
        try:
            waveform, _ = self._tts.synthesize(
                request.text,
                voice_style=style,
                lang=request.options.get("language", "ko"),
                speed=speed,
            )
        except ValueError as error:
            # Such as a character that its model does not know.
            raise CallFailed("rejected", str(error), rejected=True) from None
        return _reply(Clip.from_floats(waveform.reshape(-1), _SUPERTONIC_RATE))
