"""Comparisons whose right answer is known. docs/judges.md says what each one shows."""

from bisect import bisect
from collections.abc import Sequence
from functools import cache

import numpy as np

from emo_assets.audio import SPEECH_RATE, Clip, join
from emo_assets.records import Sample, digest
from emo_assets.study.roles import Judge

KINDS = ("self", "mismatch", "padded", "repeat", "degraded")
DEFAULT_SHARE = 0.1
FILLER = " 그러니까 내 말은, 방금 말한 그대로라는 거야. 다시 한번 말하자면 그렇다는 얘기야."


def chosen_controls(judge: Judge, seed: int, sample_id: str, variant: str) -> list[str]:
    """Each cell is drawn by its own hash, so a grown pool keeps the controls it had."""
    if not judge.controls:
        return []
    share = judge.control_share or (1.0 if judge.is_baseline else DEFAULT_SHARE)
    kinds = [kind for kind in KINDS if kind != "degraded" or judge.modality == "audio"]
    return [k for k in kinds if int(digest(seed, k, sample_id, variant)[:8], 16) < share * 2**32]


class Strangers:
    """Picks a dialogue of another category. On a hash ring, a grown pool moves few picks."""

    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        self._seed = seed
        self._ring = cache(
            lambda variant: sorted(
                ((digest(seed, variant, sample.id), sample) for sample in samples),
                key=lambda entry: entry[0],
            )
        )

    def of(self, sample: Sample, variant: str) -> Sample | None:
        ring = self._ring(variant)
        start = bisect(ring, digest(self._seed, variant, sample.id), key=lambda entry: entry[0])
        for needs_other_category in (True, False):
            for step in range(len(ring)):
                other = ring[(start + step) % len(ring)][1]
                is_far_enough = other.category != sample.category or not needs_other_category
                if is_far_enough and other.reply != sample.reply:
                    return other
        return None


def pad_text(text: str) -> str:
    return f"{text}{FILLER} {text}"


def pad_speech(clip: Clip) -> Clip:
    return join([clip, clip], 0.6, clip.rate)


def degrade(clip: Clip) -> Clip:
    """The same words, muffled, under noise at 5 dB, with a dropout every half second."""
    muffled = clip.at(4_000).at(SPEECH_RATE).floats
    level = np.sqrt(np.mean(np.square(muffled))) / 10 ** (5 / 20)
    noisy = muffled + np.random.default_rng(0).normal(0, level, len(muffled))
    noisy[np.arange(len(noisy)) % (SPEECH_RATE // 2) < SPEECH_RATE // 16] = 0
    return Clip.from_floats(noisy, SPEECH_RATE)
