"""The one place that decides. docs/methods.md explains the shares and the rules."""

from collections import Counter
from collections.abc import Sequence

from emo_assets.stats.intervals import ALPHA, holm
from emo_assets.tables.findings.claim import Claim, Doubt
from emo_assets.tables.findings.evidence import Evidence
from emo_assets.tables.findings.rules import ON_DESIGN, ON_RESULT

# All claims are one family. Each part has this many shares of its alpha, divided evenly within it.
SHARES = {"pairs": 10, "hearing": 5, "variants": 4, "accuracy": 3, "other axes": 2, "ratings": 1}
# The rest of the 5% pays for reading a study before it is finished.
SHARE_OF_LAST_LOOK = 0.9
_PARTS = {
    "pair": "pairs",
    "score": "pairs",
    "rating": "ratings",
    "accuracy": "accuracy",
    "contrast": "variants",
    "matching": "variants",
    "hearing": "hearing",
}


def decide(evidence: Evidence, claims: Sequence[Claim]) -> None:
    """A claim is decided when it passes its test and no rule has a doubt."""
    for claim in claims:
        for measurement in claim.measurements:
            for design_rule in ON_DESIGN:
                _add_doubt(claim, design_rule.__name__, design_rule(evidence, measurement))
    _adjust(evidence, claims)
    # A claim that can never be decided takes no alpha from the others.
    eligible = [claim for claim in claims if not claim.doubts]
    _adjust(evidence, eligible)
    for claim in claims:
        for measurement in claim.measurements:
            for result_rule in ON_RESULT:
                _add_doubt(claim, result_rule.__name__, result_rule(evidence, claim, measurement))


def _add_doubt(claim: Claim, rule: str, objection: tuple[str, str] | None) -> None:
    if objection and all(doubt.rule != rule for doubt in claim.doubts):
        claim.doubts.append(Doubt(rule, *objection))


def _adjust(evidence: Evidence, claims: Sequence[Claim]) -> None:
    parts = [_part(evidence, claim) for claim in claims]
    sizes = Counter(parts)
    weights = [SHARES[part] / sizes[part] for part in parts]
    total = sum(weights)
    adjusted = holm([claim.p_value for claim in claims], weights)
    for claim, weight, p in zip(claims, weights, adjusted, strict=True):
        claim.p_adjusted = min(1, p / SHARE_OF_LAST_LOOK)
        claim.alpha = ALPHA * SHARE_OF_LAST_LOOK * weight / total
        claim.n_family = len(claims)


def _part(evidence: Evidence, claim: Claim) -> str:
    if not evidence.is_on_headline_axis(claim.about):
        return "other axes"
    return (
        "variants" if claim.kind == "score" and claim.about.get("baseline") else _PARTS[claim.kind]
    )
