"""Comparisons whose right answer is known. docs/judges.md says what each one shows."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from emo_assets.audio import SPEECH_RATE, Clip, join
from emo_assets.records import Dialogue, digest
from emo_assets.study.entries import Judge
from emo_assets.study.wording import Axis

KINDS = ("self", "mismatch", "padded", "repeat", "degraded", "echo")
DEFAULT_SHARE = 0.1
# A dialogue's id, and a variant.
Place = tuple[str, str]


def detected_by(axis: Axis, judge: Judge) -> list[str]:
    """The controls whose sound reply this judge must prefer on this axis."""
    kinds: list[str] = [k for k in axis.detects if k != "degraded" or judge.modality == "audio"]
    # Both ask whether a reply answers the dialogue.
    return [*kinds, "echo"] if "mismatch" in kinds else kinds


def kinds_of(judge: Judge, axes: Iterable[Axis]) -> list[str]:
    kinds = ["self", "mismatch", "padded", "repeat"]
    if judge.mode == "score":
        kinds = ["mismatch", "padded"]
    if judge.modality == "audio":
        kinds.append("degraded")
    if judge.echo_control and any("echo" in detected_by(axis, judge) for axis in axes):
        kinds.append("echo")
    return kinds


def by_share(judge: Judge, seed: int, kind: str, places: Iterable[Place]) -> set[Place]:
    """Each place is drawn by its own hash, so a grown pool keeps the controls it had."""
    share = judge.control_share or (1.0 if judge.is_baseline else DEFAULT_SHARE)
    return {place for place in places if int(digest(seed, kind, *place)[:8], 16) < share * 2**32}


def topped_up(
    drawn: set[Place], places: Iterable[Place], least: int, seed: int, kind: str
) -> set[Place]:
    """With further places, until it has `least` dialogues; in a smaller pool, `least` places."""
    drawn, dialogues = set(drawn), {sample_id for sample_id, _ in drawn}
    if len(dialogues) >= least:
        return drawn
    ranked = sorted(places, key=lambda place: digest(seed, kind, *place))
    for place in ranked:
        if len(dialogues) < least and place[0] not in dialogues:
            drawn.add(place)
            dialogues.add(place[0])
    others = [place for place in ranked if place not in drawn]
    return drawn | set(others[: max(0, least - len(drawn))])


class Strangers:
    """Picks a dialogue of another category. On a hash ring, a grown pool moves few picks."""

    def __init__(self, dialogues: Sequence[Dialogue], seed: int) -> None:
        self._seed = seed
        self._ring = cache(
            lambda variant: sorted(
                ((digest(seed, variant, dialogue.id), dialogue) for dialogue in dialogues),
                key=lambda entry: entry[0],
            )
        )

    def of(self, dialogue: Dialogue, variant: str) -> Dialogue | None:
        """None for a dialogue with no reply of its own to set against the stranger's."""
        ring = self._ring(variant) if dialogue.reply else []
        start = bisect(ring, digest(self._seed, variant, dialogue.id), key=lambda entry: entry[0])
        for needs_other_category in (True, False):
            for step in range(len(ring)):
                other = ring[(start + step) % len(ring)][1]
                is_far_enough = other.category != dialogue.category or not needs_other_category
                if is_far_enough and other.reply != dialogue.reply:
                    return other
        return None


def pad_text(text: str, filler: str) -> str:
    return f"{text} {filler} {text}"


def pad_speech(clip: Clip) -> Clip:
    return join([clip, clip], 0.6, clip.rate)


def degrade(clip: Clip) -> Clip:
    """The same words, muffled, under noise at 5 dB, with a dropout every half second."""
    muffled = clip.at(4_000).at(SPEECH_RATE).floats
    level = np.sqrt(np.mean(np.square(muffled))) / 10 ** (5 / 20)
    noisy = muffled + np.random.default_rng(0).normal(0, level, len(muffled))
    noisy[np.arange(len(noisy)) % (SPEECH_RATE // 2) < SPEECH_RATE // 16] = 0
    return Clip.from_floats(noisy, SPEECH_RATE)
