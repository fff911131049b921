"""Claims on scores: one model against another, and one model under two variants."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

import pandas as pd

from emo_assets.names import listed
from emo_assets.records import HUMAN
from emo_assets.stats.outcomes import Outcomes
from emo_assets.stats.scores import SPAN, Scored, by_judge, difference_of
from emo_assets.tables.findings.claim import UNDECIDED, Claim, comparing
from emo_assets.tables.findings.evidence import AXIS, Evidence, Row, key_of
from emo_assets.tables.findings.finding import Finding, explanations, standing_of
from emo_assets.tables.findings.measurement import Measurement, Reading, Side
from emo_assets.tables.findings.phrases import figures, so_far
from emo_assets.tables.findings.qualifiers import names_among, qualifiers


def score_claims(evidence: Evidence) -> Iterator[Claim]:
    if (outcomes := evidence.frames["score_outcomes"]).empty:
        return
    for scored in by_judge(outcomes, evidence.frames["rater_scores"]):
        for pair in combinations(scored.by_model, 2):
            yield from _between_models(evidence, scored, *pair)
        for model, own in scored.by_model.items():
            # The dataset's reply is the same in every variant of one language.
            variants = own.variants if model != HUMAN else ()
            for _, variant, baseline, _ in evidence.variants.contrasts(variants):
                yield from _between_variants(evidence, scored, model, variant, baseline)


def _read(votes: Sequence[pd.DataFrame], one: Outcomes, other: Outcomes) -> Reading:
    rate, n_dialogues = difference_of(one, other, *votes)
    if not n_dialogues:
        return Reading(0, 0, 1, 0, 0)
    value, low, high = (SPAN * (2 * end - 1) for end in (rate.value, *rate.interval()))
    return Reading(value, 0, rate.p_value(), n_dialogues, rate.n_clusters, (low, high))


def _between_models(evidence: Evidence, scored: Scored, *names: str) -> Iterator[Claim]:
    """With the higher one first."""
    for model, opponent in (names, names[::-1]):
        one, other = scored.paired(model, opponent)
        sides = Side(one, 1, (model, "")), Side(other, -1, (opponent, ""))
        read = partial(_read, [scored.votes(model), scored.votes(opponent)])
        measurement = Measurement(
            scored.about | {"model": model, "opponent": opponent}, sides, read
        )
        if measurement.reading.n_dialogues and measurement.reading.way >= 0:
            yield _claim(evidence, measurement, f"{model} is", f"than {opponent}")
            return


def _between_variants(
    evidence: Evidence, scored: Scored, model: str, variant: str, baseline: str
) -> Iterator[Claim]:
    own, about = scored.by_model[model], {"model": model, "variant": variant, "baseline": baseline}
    sides = [
        Side(own.under([name]), sign, (f"{model} from {name}", ""))
        for name, sign in ((variant, 1), (baseline, -1))
    ]
    read = partial(_read, [scored.votes(model, variant), scored.votes(model, baseline)])
    measurement = Measurement(scored.about | about, sides, read, [(variant, baseline)])
    if measurement.reading.n_dialogues:
        yield _claim(
            evidence, measurement, f"{model} answers", f"from {variant} than from {baseline}"
        )


def _claim(evidence: Evidence, measurement: Measurement, before: str, after: str) -> Claim:
    return Claim(
        "score",
        measurement.about,
        [measurement],
        evidence.judged(measurement.about),
        comparing(before, after),
        f"its score from 1 to 5 differs by {figures(evidence, measurement)}",
        measurement.reading.p_value,
    )


def score_leaders(evidence: Evidence, claims: Sequence[Claim]) -> Iterator[Finding]:
    """A model leads when it is decided to be better than each of the others."""
    by_axis: dict[object, list[Claim]] = {}
    for claim in claims:
        if claim.kind == "score" and claim.about.get("opponent"):
            by_axis.setdefault(key_of(claim.about, AXIS), []).append(claim)
    for pairs in by_axis.values():
        models = sorted({claim.about[side] for claim in pairs for side in ("model", "opponent")})
        top = max(models, key=lambda name: sum(claim.about["model"] == name for claim in pairs))
        own = [claim for claim in pairs if top in (claim.about["model"], claim.about["opponent"])]
        yield _leader(evidence, top, own, len(models) - 1)


def _leader(evidence: Evidence, top: str, own: list[Claim], n_rivals: int) -> Finding:
    behind = [c.about["opponent"] for c in own if c.is_decided and c.about["model"] == top]
    doubts = list({doubt.rule: doubt for claim in own for doubt in claim.doubts}.values())
    about: Row = {name: own[0].about[name] for name in AXIS}
    about |= {"model": top, "p_adjusted": max(claim.p_adjusted for claim in own)}
    if is_decided := len(behind) == n_rivals:
        said = f"{top} leads{so_far(evidence)}, ahead of {listed(behind)}."
    else:
        said = f"we {'name no leader' if doubts else 'cannot tell who leads'}{so_far(evidence)}."
        said += f" {top} is ahead of {listed(behind)}." if behind else ""
    sentences = [f"{evidence.judged(about)}, {said}"]
    if n_rivals == 1:
        sentences += [f"For {top}, {own[0].figures}.", *qualifiers(evidence, own[0])]
    else:
        further = (text for claim in own for text in qualifiers(evidence, claim))
        # The bounds of one pair mean nothing without that pair.
        sentences += dict.fromkeys(text for text in further if names_among([text]) != ["missing"])
    return Finding(
        "leader",
        about,
        "better" if is_decided else UNDECIDED,
        " ".join([*sentences, *explanations(doubts)]),
        doubts=doubts,
        standing=standing_of(evidence, own[0].measurements),
        qualifiers=names_among(sentences),
    )
