"""The kinds that have no provider of their own."""

from typing import Literal

from emo_assets.providers.engine import Engine, Use


class ModelVoice(Engine):
    """One of the study's own models, reading aloud."""

    ROLES = ("voice",)
    DECISIVE = ()

    kind: Literal["model"]
    model: str
    voices: list[str] = []

    @property
    def reader(self) -> str:
        return self.model


class Imported(Engine):
    ROLES = ("model",)
    MAKES_CALLS = False

    kind: Literal["imported"]

    def misuse(self, use: Use) -> str | None:
        if use.has_system or use.has_prompts or use.repeats > 1:
            return "imported replies are already made. Remove system, prompts and repeats."
        return None
