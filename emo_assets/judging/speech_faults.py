"""Measures a clip against the text that it should say."""

import re
import unicodedata

import numpy as np
from rapidfuzz.distance import Levenshtein

from emo_assets.audio import Clip
from emo_assets.study.languages import Language

_FRAME_SECONDS = 0.02
_FULL_SCALE = 32_768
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
    samples = clip.samples
    size = max(1, min(len(samples), round(_FRAME_SECONDS * clip.rate)))
    frames = samples[: len(samples) // size * size].reshape(-1, size).astype(np.float32)
    quiet = np.einsum("ij,ij->i", frames, frames) < size * (_QUIET_RMS * _FULL_SCALE) ** 2
    peak = int(0.999 * _FULL_SCALE)
    n_clipped = np.count_nonzero(samples > peak) + np.count_nonzero(samples < -peak)
    return {
        "is_mostly_silent": bool(quiet.mean() > MOSTLY_SILENT),
        "is_clipped": bool(n_clipped > CLIPPED_SHARE * len(samples)),
    }
