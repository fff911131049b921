"""All findings in the order of reading, with their judges' standing, and those that come first."""

from collections.abc import Iterator, Sequence

import pandas as pd

from emo_assets.findings import FINDINGS_READ
from emo_assets.findings.accuracy import accuracy_findings, accuracy_pair_findings
from emo_assets.findings.evidence import STANDINGS, Evidence, Row
from emo_assets.findings.finding import UNDECIDED, Finding
from emo_assets.findings.leaders import leader_findings
from emo_assets.findings.matching import matching_findings
from emo_assets.findings.pairs import pair_findings, voice_findings
from emo_assets.findings.variants import contrast_findings, head_to_head_findings
from emo_assets.judging.checks import explained

_MOST_LEADERS = 3
_MOST_OF_A_KIND = 2


def findings(*frames: pd.DataFrame) -> Iterator[Row]:
    evidence = Evidence(dict(zip(FINDINGS_READ, frames, strict=True)))
    pairs = list(pair_findings(evidence))
    found = [
        *leader_findings(evidence, pairs),
        *pairs,
        *voice_findings(evidence),
        *matching_findings(evidence),
        *head_to_head_findings(evidence),
        *accuracy_findings(evidence),
        *accuracy_pair_findings(evidence),
        *contrast_findings(evidence),
    ]
    for finding in found:
        _add_standing(evidence, finding)
    found.sort(key=lambda finding: _place(evidence, finding))
    usable = [finding for finding in found if finding.standing != "distrusted"]
    found += _undecided_variants(usable)
    for finding in _headlines(evidence, [f for f in found if f.standing != "distrusted"]):
        finding.is_headline = True
    return ({"position": n} | finding.row() for n, finding in enumerate(found, 1))


def _add_standing(evidence: Evidence, finding: Finding) -> None:
    """That of the worst judge that it rests on. A corrected rate rests on its people."""
    about = finding.about
    if not about.get("judge"):
        return
    judges = [about | {"judge": about.get("people") or about["judge"]}]
    if about.get("text_judge"):
        reader = about | {"judge": about["text_judge"], "modality": "text"}
        has_axis = evidence.like("trust", reader, "judge", "modality", "axis")
        judges.append(reader if has_axis else reader | {"axis": evidence.headline_axis(reader)})
    worst = max(map(evidence.trust, judges), key=lambda row: STANDINGS.index(row["standing"]))
    finding.standing = worst["standing"]
    if worst["standing"] == "distrusted":
        failed = explained(worst["reason"])
        finding.cautions.insert(0, f"Do not rely on {worst['judge']}, which failed: {failed}.")


def _is_on_headline_axis(evidence: Evidence, finding: Finding) -> bool:
    about = finding.about
    return not about.get("judge") or about["axis"] == evidence.headline_axis(about)


def _place(evidence: Evidence, finding: Finding) -> tuple[object, ...]:
    about, kinds = finding.about, ("leader", "pair", "accuracy", "matching", "contrast")
    return (
        finding.standing == "distrusted",
        kinds.index(finding.kind),
        STANDINGS.index(finding.standing or "trusted"),
        not about.get("people"),
        about.get("judge") or "",
        about.get("modality") or "",
        not _is_on_headline_axis(evidence, finding),
        about.get("axis") or "",
    )


def _on_variants(found: Sequence[Finding]) -> list[Finding]:
    return [f for f in found if f.kind == "contrast" and f.about.get("variant")]


def _undecided_variants(usable: Sequence[Finding]) -> list[Finding]:
    tested = _on_variants(usable)
    if not tested or any(finding.is_decided for finding in tested):
        return []
    count = "the one comparison" if len(tested) == 1 else f"any of {len(tested)} comparisons"
    sentence = (
        f"We cannot tell that one way of presenting a dialogue helps more than another, in {count}."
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

    leaders = [f for f in of_kind("leader") if _is_on_headline_axis(evidence, f)][:_MOST_LEADERS]
    yield from leaders
    if not any(finding.is_decided for finding in leaders):
        # Only a lead on another axis is news: among many models, some pair always differs.
        yield from surest(of_kind("leader"), 1)
    against_guessing = [f for f in of_kind("accuracy") if "opponent" not in f.about]
    yield from surest(against_guessing) or against_guessing[:1]
    yield from surest([f for f in of_kind("accuracy") if "opponent" in f.about], 1)
    yield from (
        surest(of_kind("matching"))
        or [f for f in of_kind("matching") if not f.about.get("model")][:1]
    )
    yield from surest(_on_variants(usable)) or [f for f in of_kind("contrast") if not f.about]
