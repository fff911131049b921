"""Measures a clip against the text that it should say."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from emo_assets.audio import Clip
from emo_assets.pipeline.measure.spelling import comparable, letters_of
from emo_assets.study.language import Language

_FRAME_SECONDS = 0.02
_FULL_SCALE = 32_768
_QUIET_RMS = 0.005
# 20 dB.
_STANDS_OUT = 10
MOSTLY_SILENT = 0.7
CLIPPED_SHARE = 0.005
_LEAST_INSTRUCTION_LETTERS = 10
_SAME_WORDS = 75
# As multiples of the usual time for its text. A sad, slow voice takes up to three.
_RATHER_LONG, _FAR_LONGER = 1.5, 4
_SLACK_SECONDS = 1.5
# In letters.
_SPOKEN_DIGIT = 3


def character_error_rate(text: str, heard: str, language: Language) -> float | None:
    said, letters = comparable(text, heard, language.code)
    return Levenshtein.distance(said, letters) / len(said) if said else None


def is_too_short(text: str, seconds: float, language: Language, pace: float = 1) -> bool:
    """To hold the text. `pace` is how many times as fast as people its voice may be."""
    n_letters = len(re.findall(language.letter, letters_of(text)))
    return n_letters > language.fastest_letters_per_second * pace * seconds


def runs_on(text: str, heard: str | None, seconds: float, language: Language) -> bool:
    """Far longer than anyone takes over its text; or rather long, and heard to say much more."""
    n_letters = sum(_SPOKEN_DIGIT if each.isdigit() else 1 for each in letters_of(text))
    usual = n_letters / language.letters_per_second
    if not usual or seconds < _SLACK_SECONDS + _RATHER_LONG * usual:
        return False
    said, letters = comparable(text, heard, language.code) if heard else ("", "")
    return seconds > 2 * _SLACK_SECONDS + _FAR_LONGER * usual or len(letters) > 1.8 * len(said)


def is_only_beginning(text: str, heard: str, language: Language) -> bool:
    said, letters = comparable(text, heard, language.code) if heard else ("", "")
    is_beginning = Levenshtein.distance(said[: len(letters)], letters) <= 0.4 * len(letters)
    return bool(letters) and is_beginning and len(letters) < 0.7 * len(said)


def stops_early(text: str, heard: str, seconds: float, language: Language, pace: float = 1) -> bool:
    return is_too_short(text, seconds, language, pace) or is_only_beginning(text, heard, language)


def says_its_instruction(text: str, heard: str, instruction: str) -> bool:
    wanted = letters_of(instruction)

    def holds_it(words: str) -> bool:
        letters = letters_of(words)
        return len(letters) >= len(wanted) and fuzz.partial_ratio(wanted, letters) >= _SAME_WORDS

    return len(wanted) >= _LEAST_INSTRUCTION_LETTERS and holds_it(heard) and not holds_it(text)


def _quiet_level(levels: NDArray[np.floating]) -> float:
    """Soft speech stands out from its own background, as a steady hiss does not."""
    background, loud = np.quantile(levels, [0.1, 0.95]) if len(levels) else (0, 0)
    is_speech = loud > _STANDS_OUT * background
    return min(_QUIET_RMS, float(loud) / _STANDS_OUT) if is_speech else _QUIET_RMS


def signal_of(clip: Clip) -> dict[str, float]:
    samples = clip.samples
    size = max(1, min(len(samples), round(_FRAME_SECONDS * clip.rate)))
    frames = samples[: len(samples) // size * size].reshape(-1, size).astype(np.float32)
    levels = np.sqrt(np.einsum("ij,ij->i", frames, frames) / size) / _FULL_SCALE
    quiet = levels < _quiet_level(levels[levels > 0])
    peak = int(0.999 * _FULL_SCALE)
    n_clipped = np.count_nonzero(samples > peak) + np.count_nonzero(samples < -peak)
    return {
        "seconds": clip.seconds,
        "sample_rate": clip.rate,
        "quiet_seconds": float(quiet.mean()) * clip.seconds,
        "clipped_share": float(n_clipped / len(samples)),
    }


def signal_faults(signal: Mapping[str, float], pause_seconds: float = 0) -> dict[str, bool]:
    """`pause_seconds` of its silence were put between its turns, and are no fault."""
    quiet, seconds = (signal[name] - pause_seconds for name in ("quiet_seconds", "seconds"))
    return {
        "is_mostly_silent": quiet > MOSTLY_SILENT * seconds,
        "is_clipped": signal["clipped_share"] > CLIPPED_SHARE,
    }
