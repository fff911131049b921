"""Findings on one model against another."""

from collections.abc import Iterator

from emo_assets.findings.evidence import AXIS, PAIR, Evidence, Row
from emo_assets.findings.finding import (
    UNDECIDED,
    Finding,
    adjusted,
    basis_of,
    claim,
    dialogues,
    p_of_rate,
    stop_cautions,
    usual_cautions,
    verdict_of,
    with_interval,
)
from emo_assets.stats.intervals import ALPHA, detectable_margin, p_value


def pair_findings(evidence: Evidence) -> Iterator[Finding]:
    rows = [
        _best_estimate(evidence, row)
        for pair in evidence.rows("pairs")
        for row in evidence.like("rates", pair, *PAIR)
    ]
    for row in adjusted(rows, "judge", "modality"):
        verdict = verdict_of(row, row["winrate"] - 0.5)
        estimate = row["winrate"], row["se"] or 0, row["n_samples"]
        row["detectable"] = detectable_margin(
            *estimate, row["strictest_alpha"] * (row["look_alpha"] or ALPHA) / ALPHA
        )
        judged = evidence.judged(row)
        if row["people"]:
            judged += f", and corrected by the votes of {row['people']}"
        sentence = (
            f"{judged}, {claim(verdict, row['model'], row['opponent'])}: "
            f"win rate {with_interval(row, 'winrate')} on {row['basis']}."
        )
        cautions = [*usual_cautions(row), *_cautions(evidence, row, verdict)]
        yield Finding("pair", row, verdict, sentence, cautions, row["winrate"])


def _best_estimate(evidence: Evidence, row: Row) -> Row:
    """Corrected, where people who passed their checks have voted enough."""
    usable = [
        own
        for own in evidence.like("corrected", row, *PAIR, "axis")
        if not own["n_more_needed"]
        and evidence.trust(own | {"judge": own["people"]})["trusted"] is not False
    ]
    if not usable:
        return row | {"p_value": p_of_rate(row), "people": None, "basis": basis_of(row)}
    own = max(usable, key=lambda own: own["n_people"])
    basis = f"{dialogues(own['n_samples'])}, {own['n_people']} of them with votes"
    return row | own | {"n_samples": own["n_people"], "basis": basis}


def _cautions(evidence: Evidence, row: Row, verdict: str) -> Iterator[str]:
    if row["people"]:
        yield f"By itself the judge gives {row['judge_winrate']:.2f}."
    else:
        yield from _on_length(evidence, row, verdict)
    yield from stop_cautions(row, verdict)
    if row["n_missing"]:
        yield (
            f"{row['n_missing_verdicts']:,} missing verdicts could move the judge's rate anywhere "
            f"from {row['if_missing_lost']:.2f} to {row['if_missing_won']:.2f}."
        )
    [orders] = evidence.like("consistency", row, *AXIS)
    [judge] = evidence.like("judges", row, "judge", "modality")
    leans = not orders["first_rate_low"] <= 0.5 <= orders["first_rate_high"]
    # Where no unit has both orders, a leaning cannot be told from the models' places.
    is_measured = orders["n_both_orders"] or row["n_missing"]
    if row["n_one_order"] and leans and is_measured and not judge["is_people"]:
        yield (
            f"{row['n_one_order']:,} of its {row['n_units']:,} units were judged in one order "
            "only, and this judge has a position bias: the first reply scores "
            f"{orders['first_rate']:.2f}."
        )
    if verdict == UNDECIDED and row["detectable"] >= 0.5:
        yield "This study is too small to detect a difference of any size."
    elif verdict == UNDECIDED:
        low, high = 0.5 - row["detectable"], 0.5 + row["detectable"]
        yield f"This study could detect a true rate below {low:.2f} or above {high:.2f}."


def _on_length(evidence: Evidence, row: Row, verdict: str) -> Iterator[str]:
    for own in evidence.like("equal_length", row, *PAIR, "axis") if verdict != UNDECIDED else []:
        if own["warning"]:
            yield "Their lengths barely overlap, so quality cannot be told from length."
        elif own["ci_low"] <= 0.5 if verdict == "better" else own["ci_high"] >= 0.5:
            yield (
                "As a sensitivity check, at equal length the rate is "
                f"{with_interval(own, 'winrate')}. That check also erases a true gap, if the "
                "better replies are the longer ones."
            )


def voice_findings(evidence: Evidence) -> Iterator[Finding]:
    """An advantage in speech, split into what was said and how it sounded."""
    parts = {"said": "in what it said", "sounded": "in how it sounded"}
    rows = []
    for row in (row | {"modality": "audio"} for row in evidence.rows("content_vs_voice")):
        if row["part"] in parts and evidence.is_shown(row):
            rows.append(row | {"p_value": p_value(*_as_a_rate(row))})
    for row in adjusted(rows, "judge"):
        verdict = verdict_of(row, row["advantage"])
        sentence = (
            f"{evidence.judged(row)}, {claim(verdict, row['model'], row['opponent'])} "
            f"{parts[row['part']]}: an advantage of {with_interval(row, 'advantage', '+')}."
        )
        yield Finding("contrast", row, verdict, sentence, usual_cautions(row), row["advantage"])


def _as_a_rate(row: Row) -> tuple[float, float, int]:
    """`sounded` is a difference of two rates, so it spans twice as much as one."""
    span = 2 if row["part"] == "sounded" else 1
    return 0.5 + row["advantage"] / span, (row["se"] or 0) / span, row["n_samples"]
