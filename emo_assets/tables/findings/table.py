"""All findings in the order of reading, and those that come first."""

from collections.abc import Iterator, Sequence

import pandas as pd

from emo_assets.pipeline.judge.checks import STANDINGS
from emo_assets.tables.findings import FINDINGS_READ
from emo_assets.tables.findings.accuracy import Classifications
from emo_assets.tables.findings.claim import UNDECIDED
from emo_assets.tables.findings.contest import contests
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.finding import Finding, finding_of
from emo_assets.tables.findings.gate import decide
from emo_assets.tables.findings.hearing import hearing_claims
from emo_assets.tables.findings.leaders import Leader
from emo_assets.tables.findings.matching import matching_claims, untestable_matchings
from emo_assets.tables.findings.pairs import pair_claims, pair_finding, voice_claims
from emo_assets.tables.findings.phrases import so_far
from emo_assets.tables.findings.scores import score_claims, score_leaders
from emo_assets.tables.findings.variants import contrast_claims, head_to_head_claims

_MOST_LEADERS = 3
_MOST_OF_A_KIND = 2
_MOST_ON_HEARING = 4


def findings(*frames: pd.DataFrame) -> Iterator[Row]:
    evidence = Evidence(dict(zip(FINDINGS_READ, frames, strict=True)))
    pairs = list(pair_claims(evidence))
    groups = list(contests(pairs))
    others = [
        *voice_claims(evidence),
        *hearing_claims(evidence),
        *score_claims(evidence),
        *matching_claims(evidence),
        *head_to_head_claims(evidence),
        *Classifications(evidence).claims(),
        *contrast_claims(evidence),
    ]
    by_rating = [claim for contest in groups for claim in contest.rating_claims]
    decide(evidence, [*pairs, *by_rating, *others])

    on_pairs = [pair_finding(evidence, claim) for claim in pairs]
    found = [Leader(evidence, contest).finding() for contest in groups] + on_pairs
    found += [finding_of(evidence, claim) for claim in others]
    found += score_leaders(evidence, others)
    found += untestable_matchings(evidence, others)
    found.sort(key=lambda finding: _place(evidence, finding))
    found += _undecided_variants(evidence, found)
    for finding in _headlines(evidence, [f for f in found if f.standing != "distrusted"]):
        finding.is_headline = True
    return ({"position": n} | finding.row() for n, finding in enumerate(found, 1))


def _place(evidence: Evidence, finding: Finding) -> tuple[object, ...]:
    about, kinds = (
        finding.about,
        ("leader", "pair", "score", "hearing", "accuracy", "matching", "contrast"),
    )
    return (
        finding.standing == "distrusted",
        kinds.index(finding.kind),
        STANDINGS.index(finding.standing or "trusted"),
        not about.get("people"),
        about.get("judge") or "",
        about.get("modality") or "",
        not evidence.is_on_headline_axis(about),
        about.get("axis") or "",
    )


def _on_variants(found: Sequence[Finding]) -> list[Finding]:
    return [f for f in found if f.kind in ("contrast", "score") and f.about.get("variant")]


def _undecided_variants(evidence: Evidence, found: Sequence[Finding]) -> list[Finding]:
    tested = [finding for finding in _on_variants(found) if not finding.doubts]
    if not tested or any(finding.is_decided for finding in tested):
        return []
    count = "the one comparison" if len(tested) == 1 else f"any of {len(tested)} comparisons"
    sentence = (
        f"We cannot tell{so_far(evidence)} that one way of presenting a dialogue helps more than "
        f"another, in {count}."
    )
    return [Finding("contrast", {}, UNDECIDED, sentence)]


def _headlines(evidence: Evidence, usable: Sequence[Finding]) -> Iterator[Finding]:
    def surest(found: Sequence[Finding], most: int = _MOST_OF_A_KIND) -> list[Finding]:
        """Each claim once, on the axis and by the test that makes it surest."""
        claims: dict[object, Finding] = {}
        for finding in sorted(
            found, key=lambda f: (f.p_adjusted, f.about.get("axis") != "overall")
        ):
            variants = frozenset(finding.about.get(name) for name in ("variant", "baseline"))
            if finding.is_decided:
                claims.setdefault((finding.about["model"], variants), finding)
        return list(claims.values())[:most]

    def of_kind(kind: str) -> list[Finding]:
        return [finding for finding in usable if finding.kind == kind]

    leaders = [f for f in of_kind("leader") if evidence.is_on_headline_axis(f.about)]
    leaders = leaders[:_MOST_LEADERS]
    yield from leaders
    if not any(finding.is_decided for finding in leaders):
        # Only a lead on another axis is news: among many models, some pair always differs.
        yield from surest(of_kind("leader"), 1)
    yield from _on_hearing(evidence, of_kind("hearing"))
    against_guessing = [f for f in of_kind("accuracy") if "opponent" not in f.about]
    yield from surest(against_guessing) or against_guessing[:1]
    yield from surest([f for f in of_kind("accuracy") if "opponent" in f.about], 1)
    yield from (
        surest(of_kind("matching"))
        or [f for f in of_kind("matching") if not f.about.get("model")][:1]
    )
    yield from surest(_on_variants(usable)) or [f for f in of_kind("contrast") if not f.about]
    # A reader who sees no word on a comparison of variants would look it up in a table.
    withheld = [
        f for f in _on_variants(usable) if f.doubts and evidence.is_on_headline_axis(f.about)
    ]
    told = {doubt.rule for finding in leaders for doubt in finding.doubts}
    news = [f for f in withheld if any(doubt.rule not in told for doubt in f.doubts)]
    yield from sorted(news, key=lambda finding: finding.p_adjusted)[:1]


def _on_hearing(evidence: Evidence, found: Sequence[Finding]) -> list[Finding]:
    """Of the speech as it is, with the models before the probe; and one gain over a transcript."""
    gains = [finding for finding in found if finding.about["baseline"]]
    plain = [
        finding
        for finding in found
        if not finding.about["baseline"]
        and not evidence.family(finding.about["variant"])["baseline"]
    ]
    plain.sort(key=lambda finding: (evidence.is_fitted(finding.about["model"]), finding.p_adjusted))
    return [*plain[:_MOST_ON_HEARING], *[gain for gain in gains if gain.is_decided][:1]]
