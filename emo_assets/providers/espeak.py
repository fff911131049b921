"""eSpeak: robotic, and always there."""

import _ctypes
import atexit
import ctypes
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import espeakng_loader
from pydantic import Field

from emo_assets.audio import SPEECH_RATE, Clip
from emo_assets.providers.asking import Line
from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.engine import Site, Voices
from emo_assets.providers.local_voice import LocalVoice, as_reply
from emo_assets.records import Raw, Request

_SYNCHRONOUS, _RATE, _PITCH, _UTF8, _BY_CHARACTER = 2, 1, 3, 1, 1
_DO_NOT_EXIT = 0x8000
_LONGEST_PATH = 120
_NORMAL_PITCH = 50
_USUAL_WORDS_PER_MINUTE = 140
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
# eSpeak's state is global to the process.
_espeak_in_use = threading.Lock()
_unload = getattr(_ctypes, "FreeLibrary" if sys.platform == "win32" else "dlclose")


class Espeak(LocalVoice):
    DECISIVE = ("words_per_minute",)
    STARTS_AT_ONCE = True
    TONE_CHANGES = "pitch and rate"

    kind: Literal["espeak"] = "espeak"
    words_per_minute: Annotated[int, Field(ge=80, le=450)] = _USUAL_WORDS_PER_MINUTE
    # None: the language's own.
    voices: Voices | None = None

    @property
    def pace(self) -> float:
        return max(1, self.words_per_minute / _USUAL_WORDS_PER_MINUTE)

    def voice_request(self, line: Line) -> Request:
        names = self.voices or line.usual_voices or [f"{line.language}+m3", f"{line.language}+f3"]
        options = {"pitch": line.pitch, "rate": line.rate} | line.voice_among(names)
        return Request("speak", (line.text,), True, options)

    def most_lanes(self, site: Site) -> int:
        """It speaks one turn at a time, while the others are compressed and synced to disk."""
        return 3

    def connect(self, site: Site) -> "EspeakVoice":
        return EspeakVoice(self.words_per_minute)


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
        return as_reply(Clip.from_pcm(b"".join(chunks), rate).at(SPEECH_RATE))
