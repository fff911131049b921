"""Measures a clip against the text that it should say."""

import re
import unicodedata

import numpy as np
from rapidfuzz.distance import Levenshtein

from emo_assets.audio import Clip
from emo_assets.study.languages import Language

_FRAME_SECONDS = 0.02
_QUIET_RMS = 0.005
MOSTLY_SILENT = 0.7
CLIPPED_SHARE = 0.005


def _letters(text: str) -> str:
    """Spacing and punctuation are Whisper's choice, not the speaker's."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", text)).lower()


def character_error_rate(text: str, heard: str) -> float | None:
    said = _letters(text)
    return Levenshtein.distance(said, _letters(heard)) / len(said) if said else None


def stops_early(text: str, heard: str, seconds: float, language: Language) -> bool:
    """Too short to hold the text, or heard as the text's beginning and no more."""
    said, letters = _letters(text), _letters(heard)
    if len(re.findall(language.letter, said)) > language.fastest_letters_per_second * seconds:
        return True
    is_beginning = Levenshtein.distance(said[: len(letters)], letters) <= 0.4 * len(letters)
    return bool(letters) and is_beginning and len(letters) < 0.7 * len(said)


def signal_faults(clip: Clip) -> dict[str, bool]:
    samples = clip.floats
    size = max(1, min(len(samples), round(_FRAME_SECONDS * clip.rate)))
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    quiet = np.sqrt(np.square(frames).mean(axis=1)) < _QUIET_RMS
    return {
        "is_mostly_silent": bool(quiet.mean() > MOSTLY_SILENT),
        "is_clipped": bool((np.abs(samples) > 0.999).mean() > CLIPPED_SHARE),
    }
