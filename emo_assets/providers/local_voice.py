"""A voice that runs on this CPU. None follows an instruction, so a tone is pitch and rate."""

import importlib.util
from collections.abc import Iterator
from typing import ClassVar

from emo_assets.audio import Clip
from emo_assets.providers.engine import Check, Engine, Site, Use
from emo_assets.records import Raw


class LocalVoice(Engine):
    ROLES = ("voice",)
    DECISIVE: ClassVar[tuple[str, ...]] = ()
    TONE_CHANGES = "rate"
    # The optional package that brings the module of its kind's name.
    PACKAGE: ClassVar[str | None] = None

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        if self.PACKAGE and not importlib.util.find_spec(self.kind):
            yield Check("error", "not installed", f"pip install {self.PACKAGE}")


def as_reply(clip: Clip) -> Raw:
    # Without a sample, no FLAC file is written at all.
    return Raw("flac", clip.flac()) if len(clip.samples) else Raw("sound", clip.wav())
