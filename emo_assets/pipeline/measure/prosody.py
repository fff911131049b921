"""How a clip sounds: its pitch, pitch range, level, spectral balance and speaking time."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emo_assets.audio import SPEECH_RATE, Clip

Floats = NDArray[np.floating]

_FRAME_SECONDS = 0.02
# A frame this far under the loud ones is a pause.
_PAUSE_DB = 30
_PITCH_RATE = 8_000
_LOWEST_HZ, _HIGHEST_HZ = 50, 600
_LONGEST_LAG = _PITCH_RATE // _LOWEST_HZ
_WINDOW = 224
# YIN's measure of aperiodicity, under which a lag is taken for the period.
_PERIODIC = 0.2
_LEAST_VOICED_FRAMES = 5
_CURVE_POINTS = 120


def prosody_of(clip: Clip, with_curve: bool = False) -> dict[str, Any]:
    """In Hz, semitones, dB and seconds. Pauses do not count, and silence has no values."""
    hop = round(_FRAME_SECONDS * SPEECH_RATE)
    samples = clip.at(SPEECH_RATE).floats
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    power = np.einsum("ij,ij->i", frames, frames) / hop
    if not power.any():
        return {}
    is_speech = power > np.quantile(power[power > 0], 0.95) / 10 ** (_PAUSE_DB / 10)
    track = np.full(len(frames), np.nan)
    track[is_speech] = _pitches(clip.at(_PITCH_RATE).floats, np.flatnonzero(is_speech))
    voiced = track[~np.isnan(track)]
    values: dict[str, Any] = {
        "level": 10 * np.log10(power[is_speech].mean()),
        "spectral_balance": _spectral_balance(frames[is_speech]),
        "speaking_seconds": is_speech.sum() * _FRAME_SECONDS,
    }
    if len(voiced) >= _LEAST_VOICED_FRAMES:
        low, median, high = np.quantile(voiced, [0.1, 0.5, 0.9])
        values |= {"pitch": median, "pitch_range": 12 * np.log2(high / low)}
    rounded = {name: round(float(value), 3) for name, value in values.items()}
    return rounded | ({"pitch_curve": _curve(track)} if with_curve else {})


def _spectra(frames: Floats, size: int) -> NDArray[np.complexfloating]:
    """Unless it is told to scale them, NumPy works in double precision, six times as slowly."""
    return np.fft.rfft(frames, size, norm="forward") * size


def _spectral_balance(frames: Floats) -> float:
    """The energy from 1 to 5 kHz over that from 0.05 to 1 kHz."""
    window = np.hanning(frames.shape[1]).astype(np.float32)
    energy = np.square(np.abs(_spectra(frames * window, frames.shape[1]))).sum(axis=0) + 1e-12
    hertz = np.fft.rfftfreq(frames.shape[1], 1 / SPEECH_RATE)
    high, low = energy[(hertz >= 1_000) & (hertz < 5_000)], energy[(hertz >= 50) & (hertz < 1_000)]
    return float(10 * np.log10(high.sum() / low.sum()))


def _pitches(samples: Floats, frame_numbers: NDArray[np.intp]) -> Floats:
    """By YIN (de Cheveigné and Kawahara, 2002). NaN where a frame has no period."""
    size, hop = _WINDOW + _LONGEST_LAG, round(_FRAME_SECONDS * _PITCH_RATE)
    frames = sliding_window_view(np.pad(samples, (0, size)), size)[frame_numbers * hop]
    spectra = _spectra(frames, size) * _spectra(frames[:, :_WINDOW], size).conj()
    products = np.fft.irfft(spectra, size)[:, 1 : _LONGEST_LAG + 1]
    summed = np.cumsum(np.square(frames), axis=1)
    shifted_energy = summed[:, _WINDOW:] - summed[:, :_LONGEST_LAG]
    # Column n is the lag n + 1.
    difference = summed[:, _WINDOW - 1, None] + shifted_energy - 2 * products
    lags = np.arange(1, _LONGEST_LAG + 1, dtype=np.float32)
    aperiodicity = difference * lags / np.maximum(np.cumsum(difference, axis=1), 1e-12)
    before, here, after = aperiodicity[:, :-2], aperiodicity[:, 1:-1], aperiodicity[:, 2:]
    is_dip = (here < _PERIODIC) & (here < before) & (here <= after)
    is_dip &= lags[1:-1] >= _PITCH_RATE / _HIGHEST_HZ
    first = np.arange(len(frames)), is_dip.argmax(axis=1)
    # The vertex of a parabola through the dip, since a period is no whole number of samples.
    bend = np.maximum(before[first] - 2 * here[first] + after[first], 1e-12)
    period = lags[1:-1][first[1]] + np.clip((before[first] - after[first]) / (2 * bend), -1, 1)
    return np.where(is_dip.any(axis=1), _PITCH_RATE / period, np.nan)


def _curve(track: Floats) -> list[int]:
    """At even steps through the clip, in Hz. 0 is unvoiced."""
    points = []
    for piece in np.array_split(track, min(_CURVE_POINTS, len(track))):
        voiced = sorted(piece[~np.isnan(piece)].tolist())
        points.append(round(voiced[len(voiced) // 2]) if voiced else 0)
    return points
