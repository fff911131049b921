"""A measure is a versioned function from a clip or a text to named numbers."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from emo_assets.audio import Clip, loudness
from emo_assets.functions import user_function
from emo_assets.pipeline.measure.prosody import prosody_of
from emo_assets.pipeline.measure.speech_faults import signal_of
from emo_assets.records import digest
from emo_assets.store.store import Store

# A list is a curve, which the report draws and the table `measures` leaves out.
Values = dict[str, float | list[int] | None]


@dataclass(frozen=True)
class Measure:
    name: str
    # Values are kept under it, so change it when they would change.
    version: str
    takes: str
    function: Callable[[Any], Mapping[str, Any]]
    of_stimuli: bool = True
    curve: str | None = None

    def key(self, content_hash: str) -> str:
        return digest("measure", self.name, self.version, content_hash)

    def of(self, store: Store, content_hash: str, load: Callable[[], Clip | str]) -> Any:
        """Its values; or as a string, why it gave none. `load` is called only if they are new."""
        return store.derive(
            self.key(content_hash),
            lambda: self._values(load()),
            holds=lambda values: isinstance(values, dict),
        )

    def _values(self, content: Clip | str) -> Values | str:
        try:
            values = self.function(content)
            if not isinstance(values, Mapping):
                return f"{self.name} must return a dict of numbers."
            return {
                str(name): value if name == self.curve else _number(value)
                for name, value in values.items()
            }
        except Exception as error:
            return f"{self.name} failed with {type(error).__name__}: {error}"


def _number(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value)


SIGNAL = Measure("signal", "3", "audio", signal_of)
# Only replies are set against each other by ear, and a dialogue is ten times as long.
LOUDNESS = Measure("loudness", "1", "audio", lambda clip: {"loudness": loudness(clip)}, False)
PROSODY = Measure("prosody", "1", "audio", prosody_of)
BUILT_IN = [SIGNAL, LOUDNESS, PROSODY]
# In its place for the clips of a set, whose page draws the curve.
DRAWN_PROSODY = Measure(
    "prosody", "1, drawn", "audio", partial(prosody_of, with_curve=True), curve="pitch_curve"
)


def own_measure(folder: Path, name: str) -> Measure:
    """A function of two arguments takes samples and their rate, and one of one takes a text."""
    function, version = user_function(folder, name)
    parameters = inspect.signature(function).parameters.values()
    if sum(parameter.default is parameter.empty for parameter in parameters) == 1:
        return Measure(name, version, "text", function)
    return Measure(name, version, "audio", partial(_of_samples, function))


def _of_samples(function: Callable[..., Values], clip: Clip) -> Values:
    return function(clip.floats, clip.rate)
