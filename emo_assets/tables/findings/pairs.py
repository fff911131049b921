"""Claims on one model against another."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from emo_assets.records import COMMON_VOICE
from emo_assets.stats.intervals import ALPHA, Rate, detectable_margin
from emo_assets.stats.outcomes import Outcomes
from emo_assets.stats.raters import with_rater_term
from emo_assets.tables.findings.claim import Claim, comparing
from emo_assets.tables.findings.evidence import AXIS, PAIR, Evidence, Row
from emo_assets.tables.findings.finding import Finding, finding_of
from emo_assets.tables.findings.measurement import (
    Measurement,
    Reading,
    Side,
    difference,
    over_half,
    rate_reading,
    win_rate,
)
from emo_assets.tables.findings.phrases import counted, figures


def pair_claims(evidence: Evidence) -> Iterator[Claim]:
    for about, outcomes in evidence.shown_pairs():
        names = about["model"], about["opponent"]
        opening, cautions = evidence.judged(about), list(_on_position(evidence, about, outcomes))
        rows = evidence.like("corrected", about, *PAIR, "axis")
        if usable := [row for row in rows if row["is_checked"]]:
            best = max(usable, key=lambda row: row["n_people"])
            measurement = _corrected(evidence, about, outcomes, best)
            raters = counted(best["n_raters"], "checked rater")
            opening += f", and corrected by the votes of {raters} in {best['people']}"
            cautions = [f"By itself the judge gives {best['judge_winrate']:.2f}."]
        elif evidence.is_people(about):
            measurement = _voted(about, outcomes, evidence.votes(about))
        else:
            measurement = win_rate(evidence, about, outcomes, names)
            for warning in sorted({row["warning"] for row in rows if row["warning"]}):
                cautions.append(f"People's votes do not correct it, as {warning}.")
        statements = comparing(f"{names[0]} is", f"than {names[1]}")
        said = f"win rate {figures(evidence, measurement)}"
        p = measurement.reading.p_value
        yield Claim(
            "pair", measurement.about, [measurement], opening, statements, said, p, cautions
        )


def _voted(about: Row, outcomes: Outcomes, votes: pd.DataFrame) -> Measurement:
    def read(own: Outcomes) -> Reading:
        rate = with_rater_term(own.rate, votes["score"], votes["rater"])
        return rate_reading(rate, own.n_dialogues)

    return Measurement(about, [Side(outcomes, 1, (about["model"], about["opponent"]))], read)


def _corrected(evidence: Evidence, about: Row, outcomes: Outcomes, row: Row) -> Measurement:
    """People's rate stands for the units that the judge scored. The others count as they are."""
    names = about["model"], about["opponent"]
    votes = evidence.outcomes(about | {"judge": row["people"]}, *names)
    assert votes

    def read(judged: Outcomes, voted: Outcomes) -> Reading:
        corrected = row["winrate"] + voted.rate.value - votes.rate.value
        is_scored = ~np.isnan(judged.answered)
        whole = Rate.of(np.where(is_scored, corrected, judged.counted), judged.cluster)
        share = is_scored.sum() / np.count_nonzero(~np.isnan(judged.counted))
        se = math.hypot(share * row["se"], whole.se)
        rate = Rate(whole.value, se, row["n_people"], row["degrees_of_freedom"])
        return rate_reading(rate, judged.n_dialogues)

    # People's votes take the judge's liking for a place out, so only their own order matters.
    sides = [Side(replace(outcomes, lean=0 * outcomes.lean), 1, names), Side(votes, 1, names)]
    return Measurement(about | {"people": row["people"], "n_raters": row["n_raters"]}, sides, read)


def _on_position(evidence: Evidence, about: Row, outcomes: Outcomes) -> Iterator[str]:
    orders = evidence.one("consistency", about, *AXIS)
    # Where no unit has both orders, a leaning cannot be told from the models' places.
    if not outcomes.n_one_order or not orders["n_both_orders"] or evidence.is_people(about):
        return
    if not orders["first_rate_low"] <= 0.5 <= orders["first_rate_high"]:
        yield (
            f"{outcomes.n_one_order:,} of its units were judged in one order only, and this judge "
            f"has a position bias: the first reply scores {orders['first_rate']:.2f}."
        )


def pair_finding(evidence: Evidence, claim: Claim) -> Finding:
    """With the effect that it could have found, once the gate has given the claim its alpha."""
    [measurement] = claim.measurements
    rate = measurement.sides[-1].outcomes.rate
    alpha = claim.alpha * (measurement.stop["look_alpha"] / ALPHA if measurement.stop else 1)
    margin = detectable_margin(rate.value, rate.se, rate.n_clusters, alpha)
    claim.about = claim.about | {"detectable": margin}
    if not claim.passes_its_test and not claim.doubts:
        limits = f"below {0.5 - margin:.2f} or above {0.5 + margin:.2f}"
        claim.cautions.append(
            f"This study could detect a true rate {limits}."
            if margin < 0.495
            else "This study is too small to detect a difference of any size."
        )
    return finding_of(evidence, claim)


def voice_claims(evidence: Evidence) -> Iterator[Claim]:
    """An advantage in speech, split into what was said and how it sounded."""
    for about, own in evidence.shown_pairs():
        names = about["model"], about["opponent"]
        revoiced = about | {"judge": about["judge"] + COMMON_VOICE}
        if not (common := evidence.outcomes(revoiced, *names)):
            continue
        own, common = own.shared_with(common), common.shared_with(own)
        if not own.has_answers or not common.has_answers:
            continue
        said = Measurement(revoiced, [Side(common, 1, names)], _read_advantage)
        sounded = difference(about, Side(own, 1, names), Side(common, 1, names))
        parts = (("said", "in what it said", said), ("sounded", "in how it sounded", sounded))
        for part, words, measurement in parts:
            if measurement.reading.n_dialogues:
                yield Claim(
                    "contrast",
                    about | {"part": part},
                    [measurement],
                    evidence.judged(about),
                    comparing(f"{names[0]} is", f"than {names[1]} {words}"),
                    f"an advantage of {figures(evidence, measurement)}",
                    measurement.reading.p_value,
                )


def _read_advantage(outcomes: Outcomes) -> Reading:
    return over_half(rate_reading(outcomes.rate, outcomes.n_dialogues))
