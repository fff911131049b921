"""What would change a reader's mind without disqualifying a claim. It goes into the sentence."""

from collections.abc import Iterable, Iterator

import numpy as np

from emo_assets.names import listed
from emo_assets.records import COMMON_VOICE
from emo_assets.stats.length_control import LEAST_OVERLAP
from emo_assets.stats.outcomes import Outcomes
from emo_assets.tables.findings.claim import Claim
from emo_assets.tables.findings.evidence import AXIS, Evidence
from emo_assets.tables.findings.measurement import Measurement
from emo_assets.tables.findings.phrases import counted, number_like
from emo_assets.tables.findings.rules import trust_of

_NOTABLE_CUTS = 0.05
_NO_OVERLAP = "Their lengths barely overlap, so quality cannot be told from length."


class Qualifier(str):
    """A sentence with a short name, by which the report says it in other words or languages."""

    name: str

    def __new__(cls, name: str, sentence: str) -> "Qualifier":
        made = super().__new__(cls, sentence)
        made.name = name
        return made


def names_among(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(own.name for own in sentences if isinstance(own, Qualifier)))


def qualifiers(evidence: Evidence, claim: Claim) -> list[str]:
    found: list[str] = []
    for measurement in claim.measurements:
        found += on_gaps(measurement)
        found += on_forfeits([measurement])
        if claim.is_decided and length_caution(evidence, measurement):
            found.append(Qualifier("length", _on_length(measurement)))
        found += on_cuts(evidence, measurement)
        found += _on_tone(evidence, measurement)
        found += _on_hearing(evidence, measurement)
        found += _on_labellers(evidence, measurement)
        found += on_standing(evidence, measurement)
    return list(dict.fromkeys(found))


def _on_labellers(evidence: Evidence, measurement: Measurement) -> Iterator[str]:
    if not measurement.about.get("judge") and (raters := evidence.raters_behind(measurement.about)):
        said = f"The people are {counted(len(raters), 'rater')}, and others might do otherwise."
        yield Qualifier("these_raters", said)


def on_standing(evidence: Evidence, measurement: Measurement) -> Iterator[str]:
    """A rule speaks for the worse standings, and for people."""
    trust = trust_of(evidence, measurement)
    if not trust or evidence.is_people(trust):
        return
    if trust["standing"] == "untested":
        checks = "too few checks" if trust["had_controls"] else "no check with a known answer"
        yield Qualifier(
            "untested_judge", f"The judge {trust['judge']} is untested: it has had {checks}."
        )
    elif trust["standing"] == "unclear" and not trust["missed_a_known_answer"]:
        yield Qualifier(
            "unclear_judge",
            f"The judge {trust['judge']} is unclear: it neither passed nor failed its checks.",
        )


def on_gaps(measurement: Measurement) -> Iterator[str]:
    if any(outcomes.has_gaps for outcomes in measurement.outcomes):
        low, high = (number_like(measurement.reread(Outcomes.with_gaps_moved, w)) for w in (-1, 1))
        yield Qualifier(
            "missing", f"With the missing results, it could be anywhere from {low} to {high}."
        )


def on_forfeits(measurements: Iterable[Measurement]) -> Iterator[str]:
    counts: dict[str, int] = {}
    measurements = list(measurements)
    for side in (side for measurement in measurements for side in measurement.sides if side.sign):
        forfeits = side.outcomes.forfeits, side.outcomes.opponent_forfeits
        for name, own in zip(side.names, forfeits, strict=True):
            counts[name] = max(counts.get(name, 0), int(np.count_nonzero(own)))
    if whose := [f"{count:,} of {name}" for name, count in counts.items() if count]:
        said = f"Replies that were refused, empty or not spoken count as losses: {listed(whose)}."
        answered = measurements[0].reread(Outcomes.without_forfeits)
        if len(measurements) == 1 and answered.interval:
            said += f" Without them it is {number_like(answered)}."
        yield Qualifier("forfeits", said)


def on_cuts(evidence: Evidence, measurement: Measurement) -> Iterator[str]:
    about = measurement.about
    task = "respond" if about.get("judge") else "classify"
    is_own_speech = about.get("modality") == "audio" and not about["judge"].endswith(COMMON_VOICE)
    variants = {about.get("variant"), *(name for pair in measurement.contrasted for name in pair)}
    variants &= evidence.variants.rows.keys()
    for name in filter(None, (about["model"], about.get("opponent"))):
        rows = evidence.like("cut_replies", {"model": name, "task": task}, "model", "task")
        rows = [row for row in rows if not variants or row["variant"] in variants]
        n_cut = sum(row["n_cut_audio" if is_own_speech else "n_cut_text"] for row in rows)
        n_replies = sum(row["n"] for row in rows)
        if n_cut and n_cut >= _NOTABLE_CUTS * n_replies:
            yield Qualifier(
                "cut_short", f"{n_cut:,} of the {n_replies:,} replies of {name} were cut short."
            )


def length_caution(evidence: Evidence, measurement: Measurement) -> str | None:
    """Why length may explain it, if it may."""
    about = measurement.about
    if not about.get("judge") or about.get("people") or about.get("is_on_hearing"):
        return None
    if len(measurement.sides) > 1:
        return _NO_OVERLAP if _are_apart(*_lengths(measurement)) else None
    model, opponent = measurement.sides[0].names
    pair = about | {"subject": about["model"], "model": model, "opponent": opponent}
    if measurement.contrasted:
        table, names = "equal_length_between_variants", ("subject", "model", "opponent")
        fit = evidence.one(table, pair, *AXIS, *names)
    else:
        fit = evidence.one("equal_length", pair, *AXIS, "model", "opponent")
    if fit.get("warning"):
        return _NO_OVERLAP
    if fit and (fit["ci_low"] <= 0.5 if measurement.reading.way > 0 else fit["ci_high"] >= 0.5):
        ours, theirs = _lengths(measurement)
        if not np.array_equal(ours, theirs):
            return (
                f"As a sensitivity check, at equal length the rate is {fit['winrate']:.2f} "
                f"({fit['ci_low']:.2f} to {fit['ci_high']:.2f}). That check also erases a true "
                "gap, if the better replies are the longer ones."
            )
    return None


def _lengths(measurement: Measurement) -> tuple[np.ndarray, np.ndarray]:
    """Of the replies that it sets against each other."""
    first, last = measurement.sides[0].outcomes, measurement.sides[-1].outcomes
    ours, theirs = first.model_length, last.opponent_length if last is first else last.model_length
    return ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]


def _are_apart(one: np.ndarray, other: np.ndarray) -> bool:
    if not len(one) or not len(other):
        return False
    ends = [LEAST_OVERLAP, 1 - LEAST_OVERLAP]
    (low, high), (other_low, other_high) = np.quantile(one, ends), np.quantile(other, ends)
    return low > other_high or other_low > high


def _on_length(measurement: Measurement) -> str:
    ours, theirs = (float(np.median(lengths)) for lengths in _lengths(measurement))
    if measurement.about["modality"] == "audio":
        medians = f"{ours:.1f} seconds against {theirs:.1f}"
    else:
        medians = f"{ours:,.0f} characters against {theirs:,.0f}"
    return f"Length may explain it: the median reply has {medians}."


def _on_hearing(evidence: Evidence, measurement: Measurement) -> Iterator[str]:
    about = measurement.about
    if not about.get("is_on_hearing"):
        return
    if evidence.one("models", about, "model").get("via_transcript"):
        yield Qualifier(
            "transcript",
            "It gets a transcript, so the tone reaches it only through words and punctuation.",
        )
    if changes := evidence.family(about["variant"])["tone_changes"]:
        yield Qualifier(
            "robotic_voice",
            f"The voice is robotic: a tone changes only its {changes}, so this says nothing of "
            "emotion in people's voices.",
        )
    if evidence.tone_check(about["task"], about["variant"]).get("is_separable") is None:
        yield Qualifier(
            "unchecked_tones",
            "Whether its tones differ is unchecked, for want of clips to measure.",
        )


def _on_tone(evidence: Evidence, measurement: Measurement) -> Iterator[str]:
    names = {
        measurement.about.get("variant"),
        *(n for pair in measurement.contrasted for n in pair),
    }
    for name, row in evidence.variants.rows.items():
        if row["is_emotional"] and name in names:
            yield Qualifier("tone_from_label", f"The tone of {name} came from the gold label.")
