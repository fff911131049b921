"""The steps that turn a dialogue into a stimulus, or one stimulus into another.

To add one that needs no call, derive a class from `Alteration` and list it in `AnyStep`.
"""

import io
import random
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from emo_assets.functions import FunctionName, user_function
from emo_assets.providers.engine import Voices
from emo_assets.providers.registry import Ears, Voice
from emo_assets.settings import Settings

if TYPE_CHECKING:
    from emo_assets.audio import Clip

_TELEPHONE_BAND = (300, 3_400)
_TELEPHONE_RATE = 8_000


class Step(Settings):
    # The modalities that it can be given, and the one that it makes if that is another.
    TAKES: ClassVar[tuple[str, ...]] = ("audio",)
    GIVES: ClassVar[str | None] = None

    kind: str

    @property
    def description(self) -> str:
        """As the report's methods say it."""
        raise NotImplementedError


class Alteration(Step):
    """A step that needs no call. Its result is kept under its settings, `version` and input."""

    def version(self, folder: Path) -> str:
        """Change it when the step's results change."""
        return "1"

    def alter(self, content: Any, seed: int, folder: Path) -> "Clip | str":
        """`content` is a `Clip` or a text. `folder` is that of study.toml."""
        raise NotImplementedError


class Draw(Step):
    TAKES = ("text",)
    GIVES = "image"

    kind: Literal["draw"] = "draw"

    @property
    def description(self) -> str:
        return "drawn as a picture"


class Speak(Step):
    """Speaks the dialogue anew, in the tone of the source. By default, as `[tts]` does."""

    TAKES = ("text", "audio")
    GIVES = "audio"

    kind: Literal["voice"] = "voice"
    voice: Voice | None = None
    voices: Voices | None = None

    @property
    def description(self) -> str:
        engine = self.voice.description if self.voice else "the study's voice"
        return f"spoken by {engine}" + (f", as {' and '.join(self.voices)}" if self.voices else "")


class Transcribe(Step):
    GIVES = "text"

    kind: Literal["transcribe"]
    ears: Ears = Field(default="openai/whisper-small", validate_default=True)

    @property
    def description(self) -> str:
        return f"transcribed by {self.ears.description}"


class Noise(Alteration):
    kind: Literal["noise"]
    snr_db: Annotated[float, Field(ge=-30, le=90)]

    @property
    def description(self) -> str:
        return f"under white noise at {self.snr_db:g} dB SNR"

    def alter(self, content: "Clip", seed: int, folder: Path) -> "Clip":
        import numpy as np

        speech = content.floats
        level = np.sqrt(np.mean(np.square(speech))) / 10 ** (self.snr_db / 20)
        noise = np.random.default_rng(seed).normal(0, level, len(speech))
        return content.with_floats(speech + noise)


class Telephone(Alteration):
    kind: Literal["telephone"]

    @property
    def description(self) -> str:
        return "through a telephone line (300 to 3,400 Hz, G.711 at 8 kHz)"

    def alter(self, content: "Clip", seed: int, folder: Path) -> "Clip":
        import soundfile
        from scipy import signal

        from emo_assets.audio import read_clip

        narrow = content.at(_TELEPHONE_RATE)
        band = signal.butter(6, _TELEPHONE_BAND, "bandpass", fs=_TELEPHONE_RATE, output="sos")
        filtered = narrow.with_floats(signal.sosfilt(band, narrow.floats))
        line = io.BytesIO()
        soundfile.write(line, filtered.samples, _TELEPHONE_RATE, "ULAW", format="WAV")
        return read_clip(line.getvalue()).at(content.rate)


class Speed(Alteration):
    kind: Literal["speed"]
    factor: Annotated[float, Field(ge=0.25, le=4)]

    @property
    def description(self) -> str:
        return f"played {self.factor:g} times as fast, and as high"

    def alter(self, content: "Clip", seed: int, folder: Path) -> "Clip":
        import soxr

        rate = content.rate
        return content.with_floats(soxr.resample(content.floats, rate * self.factor, rate))


class Python(Alteration):
    TAKES = ("text", "audio")

    kind: Literal["python"]
    function: FunctionName

    @property
    def description(self) -> str:
        return f"changed by the function {self.function}"

    def version(self, folder: Path) -> str:
        return user_function(folder, self.function).version

    def alter(self, content: "Clip | str", seed: int, folder: Path) -> "Clip | str":
        import numpy as np

        function = user_function(folder, self.function).call
        random.seed(seed)
        np.random.seed(seed)
        if isinstance(content, str):
            text = function(content)
            if not isinstance(text, str):
                raise TypeError(f"it returned a {type(text).__name__}, and must return a str")
            return text
        samples = np.asarray(function(content.floats, content.rate), np.float64)
        if samples.ndim != 1 or not np.isfinite(samples).all():
            raise TypeError("it must return one row of finite samples")
        return content.with_floats(samples)


AnyStep = Annotated[
    Draw | Speak | Transcribe | Noise | Telephone | Speed | Python, Field(discriminator="kind")
]
