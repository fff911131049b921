"""Supertonic: a natural voice in several languages."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from emo_assets.audio import Clip
from emo_assets.providers.asking import Line
from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.engine import Site, Voices
from emo_assets.providers.local_voice import LocalVoice, as_reply
from emo_assets.records import Raw, Request

_SUPERTONIC_RATE = 44_100
_SUPERTONIC_SPEED = 1.05


class Supertonic(LocalVoice):
    PACKAGE = "supertonic"

    kind: Literal["supertonic"]
    model_dir: str | None = None
    voices: Voices = ["F1", "M1"]

    def voice_request(self, line: Line) -> Request:
        options = {"rate": line.rate, **line.language_options} | line.voice_among(self.voices)
        return Request("speak", (line.text,), True, options)

    def connect(self, site: Site) -> "SupertonicVoice":
        return SupertonicVoice(site.path(self.model_dir) if self.model_dir else None)

    def fetch(self, site: Site, usual_voices: Sequence[str]) -> Iterator[str]:
        self.connect(site)
        yield "Supertonic"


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
        return as_reply(Clip.from_floats(waveform.reshape(-1), _SUPERTONIC_RATE))
