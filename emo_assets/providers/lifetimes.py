"""Hosted models that are gone or going, as known in December 2026."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from emo_assets.providers.engine import Check


class Retirement(NamedTuple):
    on: date
    instead: str


_SPEECH = Retirement(date(2027, 1, 6), 'kind = "gemini-tts"')
_AUDIO = Retirement(date(2027, 1, 20), "gpt-audio-1.5")
_GPT_4 = Retirement(date(2027, 1, 14), "gpt-6-sol")
_GEMINI = Retirement(date(2026, 12, 1), "gemini-3.8-flash")
_GEMINI_SPEECH = Retirement(date(2026, 12, 18), "gemini-3.8-flash-tts")

RETIREMENTS = {
    "gpt-4o-audio-preview": Retirement(date(2026, 5, 7), "gpt-audio-1.5"),
    "kanana-o": Retirement(date(2026, 5, 27), "its saved replies, through `emo import outputs`"),
    "gpt-5.1": Retirement(date(2027, 4, 1), "gpt-6-sol"),
    **dict.fromkeys(("gpt-audio", "gpt-audio-mini"), _AUDIO),
    **dict.fromkeys(("gpt-4o-mini-tts", "tts-1", "tts-1-hd"), _SPEECH),
    **dict.fromkeys(("gpt-4o", "gpt-4o-mini", "gpt-4.1"), _GPT_4),
    **dict.fromkeys(("gemini-2.5-flash", "gemini-2.5-pro"), _GEMINI),
    **dict.fromkeys(("gemini-2.5-flash-preview-tts", "gemini-2.5-pro-preview-tts"), _GEMINI_SPEECH),
}


def retirement_check(model: str, retirement: Retirement | None) -> Iterator[Check]:
    if retirement:
        is_gone = retirement.on <= date.today()
        finding = f"{model} {'was retired' if is_gone else 'retires'} on {retirement.on}"
        yield Check("error" if is_gone else "warning", finding, f"Use {retirement.instead}.")
