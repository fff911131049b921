"""One row of the table `findings`, and how a claim becomes one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from emo_assets.pipeline.judge.checks import STANDINGS
from emo_assets.stats.intervals import ALPHA
from emo_assets.tables.findings.claim import UNDECIDED, Claim, Doubt
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.measurement import Measurement
from emo_assets.tables.findings.qualifiers import length_caution, names_among, qualifiers
from emo_assets.tables.findings.rules import trust_of
from emo_assets.tables.findings.withheld import SEPARATOR

_ABOUT = ("judge", "modality", "axis", "model", "opponent", "variant", "baseline", "text_judge")
_FIGURES = ("estimate", "ci_low", "ci_high", "p_adjusted", "detectable", "people", "part")


@dataclass
class Finding:
    kind: str
    about: Row
    verdict: str
    sentence: str
    cautions: Sequence[str] = ()
    doubts: Sequence[Doubt] = field(default_factory=list)
    standing: str | None = None
    qualifiers: Sequence[str] = ()
    is_headline: bool = False

    @property
    def is_decided(self) -> bool:
        return self.verdict != UNDECIDED

    @property
    def p_adjusted(self) -> float:
        return self.about.get("p_adjusted", 1)

    def row(self) -> Row:
        row = {name: self.about.get(name) for name in (*_ABOUT, *_FIGURES)}
        for name in ("kind", "is_decided", "is_headline", "verdict", "standing", "sentence"):
            row[name] = getattr(self, name)
        row["caution"] = " ".join(self.cautions) or None
        row["withheld"] = SEPARATOR.join(doubt.rule for doubt in self.doubts) or None
        return row | {"qualifiers": list(self.qualifiers)}


def finding_of(evidence: Evidence, claim: Claim) -> Finding:
    if claim.doubts:
        said = f"we do not decide {claim.statements.question}"
    elif claim.is_decided:
        said = getattr(claim.statements, claim.verdict)
    else:
        said = f"we cannot tell {claim.statements.question}"
    sentences = [f"{claim.opening}, {said}: {claim.figures}.", *qualifiers(evidence, claim)]
    if claim.if_undecided and not claim.is_decided and not claim.doubts:
        sentences.insert(1, claim.if_undecided)
    about = claim.about | {"p_adjusted": claim.p_adjusted}
    if len(claim.measurements) == 1:
        reading = claim.measurements[0].reading
        low, high = reading.interval or (None, None)
        about = {"estimate": reading.value, "ci_low": low, "ci_high": high} | about
    return Finding(
        claim.kind,
        about,
        claim.verdict,
        " ".join([*sentences, *explanations(claim.doubts)]),
        cautions_of(evidence, claim),
        claim.doubts,
        standing_of(evidence, claim.measurements),
        names_among(sentences),
    )


def explanations(doubts: Iterable[Doubt]) -> Iterator[str]:
    return (f"{doubt.why} {doubt.remedy}" for doubt in doubts)


def standing_of(evidence: Evidence, measurements: Iterable[Measurement]) -> str | None:
    """That of the worst judge that they rest on."""
    trusts = (trust_of(evidence, measurement) for measurement in measurements)
    return max((trust["standing"] for trust in trusts if trust), key=STANDINGS.index, default=None)


def cautions_of(evidence: Evidence, claim: Claim) -> list[str]:
    cautions = []
    if claim.p_value < ALPHA <= claim.p_adjusted and not claim.doubts:
        cautions.append(
            f"Alone it would count, but among the study's {claim.n_family:,} comparisons it may be "
            f"chance (adjusted p = {claim.p_adjusted:.2g})."
        )
    for measurement in claim.measurements:
        if claim.is_decided and (caution := length_caution(evidence, measurement)):
            cautions.append(caution)
        if measurement.stop and measurement.stop["stopped_early"]:
            cautions.append(
                "Its interval allows for the early stop, and its breakdowns rest on as few "
                "dialogues."
            )
            if not claim.passes_its_test:
                cautions.append("Remove `stop_early` to judge the rest.")
    return list(dict.fromkeys([*cautions, *claim.cautions]))
