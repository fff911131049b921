"""Piper: a natural voice, with one model for each speaker."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from emo_assets.audio import SPEECH_RATE, Clip
from emo_assets.providers.asking import Line
from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.engine import Site, Voices
from emo_assets.providers.local_voice import LocalVoice, as_reply
from emo_assets.records import Raw, Request

_PIPER_VOICES = "rhasspy/piper-voices"


class Piper(LocalVoice):
    PACKAGE = "piper-tts"

    kind: Literal["piper"]
    voices: Voices | None = None

    def misfit(self, language: str, usual_voices: Sequence[str]) -> str | None:
        if self.voices or usual_voices:
            return None
        return f"Piper has no default voice for {language}. Set `voices`."

    def voice_request(self, line: Line) -> Request:
        options = {"rate": line.rate} | line.voice_among(self.voices or line.usual_voices)
        return Request("speak", (line.text,), True, options)

    def connect(self, site: Site) -> "PiperVoice":
        return PiperVoice(site.folder, self.revision)

    def fetch(self, site: Site, usual_voices: Sequence[str]) -> Iterator[str]:
        loader = self.connect(site)
        for name in self.voices or usual_voices:
            loader.voice(name)
            yield name


class PiperVoice(Provider):
    def __init__(self, folder: Path, revision: str | None) -> None:
        try:
            import piper
        except ImportError:
            raise Stopped("not_installed", "this voice needs: pip install piper-tts") from None
        self._piper = piper
        self.voice = cache(lambda name: self._load(name, folder, revision))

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
        voice = self.voice(request.options["voice"])
        # At its full volume every clip would touch full scale.
        pace = self._piper.SynthesisConfig(length_scale=1 / request.options["rate"], volume=0.8)
        # Double brackets would be read as phonemes.
        text = "".join(c if c.isprintable() and c not in "[]" else " " for c in request.text)
        pcm = b"".join(chunk.audio_int16_bytes for chunk in voice.synthesize(text, pace))
        return as_reply(Clip.from_pcm(pcm, voice.config.sample_rate).at(SPEECH_RATE))
