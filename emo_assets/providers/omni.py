"""Local models that hear and speak, each through its maker's own classes."""

from collections.abc import Iterator, Sequence
from typing import Literal

from emo_assets.providers.engine import Check, Site, Use
from emo_assets.providers.local import Local


class Omni(Local):
    ROLES = ("model",)
    DECISIVE = (*Local.DECISIVE, "speaker")
    NEEDS_OWN_PYTHON = True

    speaker: str | None = None

    def misuse(self, use: Use) -> str | None:
        if use.has_system and use.speaks:
            return (
                "speaks only under its maker's own system message. "
                'Remove `system`, or drop "audio" from outputs.'
            )
        return None


class QwenOmni(Omni):
    MODULES = (*Local.MODULES, "torchvision")

    kind: Literal["qwen-omni"]

    @property
    def own_speakers(self) -> Sequence[str]:
        return "Chelsie", "Ethan"


class MiniCPM(Omni):
    MODULES = (*Local.MODULES, "torchvision", "torchaudio", "vocos")

    kind: Literal["minicpm-o"]

    @property
    def is_greedy(self) -> bool:
        return self.params.get("sampling") is False

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        if use.speaks and not site.gpus:
            fix = 'Set `gpus`, or drop "audio" from its outputs.'
            yield Check("error", "MiniCPM-o speaks only on a GPU", fix)
        yield from super().check(site, use)
