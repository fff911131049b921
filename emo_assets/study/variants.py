"""The ways a dialogue can be presented. A new text or image variant is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from emo_assets.records import Turn, transcript


def _bare(heading: str, turns: tuple[Turn, ...]) -> str:
    return transcript(turns)


def _with_situation(heading: str, turns: tuple[Turn, ...]) -> str:
    return heading + transcript(turns)


@dataclass(frozen=True)
class Variant:
    modality: str
    file_suffix: str
    # Given the headed situation, and only the turns that the task may show.
    compose: Callable[[str, tuple[Turn, ...]], str] = _bare
    emotional: bool = False

    @property
    def shows_situation(self) -> bool:
        return self.compose is _with_situation


RECORDED = "audio-recorded"

VARIANTS = {
    "text-bare": Variant("text", "text.txt"),
    "text-ctx": Variant("text", "text-ctx.txt", _with_situation),
    "image-bare": Variant("image", "image.png"),
    "image-ctx": Variant("image", "image-ctx.png", _with_situation),
    "audio-neutral": Variant("audio", "neutral.wav"),
    "audio-emotion": Variant("audio", "emotion.wav", emotional=True),
    RECORDED: Variant("audio", "recorded.wav"),
}
DEFAULT_VARIANTS = ["text-bare", "image-bare", "audio-neutral", "audio-emotion"]
