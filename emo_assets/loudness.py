"""How loud speech is, by ITU-R BS.1770, and bringing it to one level for a listener."""

import math

import numpy as np

from emo_assets.audio import SPEECH_RATE, Clip

# The level of listening tests on speech, which leaves room for its peaks.
TARGET_LUFS = -26
_BLOCK_SECONDS = 0.4


def loudness(clip: Clip) -> float | None:
    """In LUFS. None for silence."""
    import pyloudnorm

    samples = clip.floats.astype(np.float64)
    if not (peak := np.abs(samples).max(initial=0)):
        return None
    # The meter needs one whole block, and takes a very soft clip for silence.
    n_least = math.ceil(_BLOCK_SECONDS * clip.rate) + 1
    at_full_scale = np.resize(samples, max(len(samples), n_least)) / peak
    measured = pyloudnorm.Meter(clip.rate).integrated_loudness(at_full_scale)
    return float(measured + 20 * np.log10(peak)) if np.isfinite(measured) else None


def matched(clip: Clip) -> Clip:
    """At one sample rate and loudness. It stays softer where its peaks would be clipped."""
    clip = clip.at(SPEECH_RATE)
    if (level := loudness(clip)) is None:
        return clip
    gain = min(10 ** ((TARGET_LUFS - level) / 20), 0.99 / np.abs(clip.floats).max())
    return Clip.from_floats(clip.floats * gain, SPEECH_RATE)
