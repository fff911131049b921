"""The bits of wording that sentences share."""

from emo_assets.stats.outcomes import Outcomes
from emo_assets.tables.findings.evidence import Evidence
from emo_assets.tables.findings.measurement import Measurement, Reading


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def number_like(reading: Reading, value: float | None = None) -> str:
    """Its value, or another on its scale. A difference has a sign."""
    sign = "" if reading.neutral else "+"
    return f"{round(reading.value if value is None else value, 2) + 0:{sign}.2f}"


def with_interval(reading: Reading) -> str:
    low, high = (number_like(reading, end) for end in reading.interval or ())
    return f"{number_like(reading)} ({low} to {high})"


def so_far(evidence: Evidence) -> str:
    return " so far" if evidence.settings["n_calls_left"] else ""


def figures(evidence: Evidence, measurement: Measurement) -> str:
    """Such as "0.75 (0.61 to 0.85) on 50 of 56 dialogues"."""
    reading = measurement.reading
    basis = counted(reading.n_dialogues, "dialogue")
    if any(outcomes.has_gaps for outcomes in measurement.outcomes):
        n_planned = measurement.reread(Outcomes.with_gaps_moved).n_dialogues
        if n_planned > reading.n_dialogues:
            basis = f"{reading.n_dialogues:,} of {counted(n_planned, 'dialogue')}"
    basis += so_far(evidence)
    if measurement.about.get("people"):
        basis += f", {reading.n_clusters:,} of them with votes"
    elif clustered_by := evidence.settings["clustered_by"]:
        basis += f", in {counted(reading.n_clusters, 'cluster')} by {clustered_by}"
    elif reading.n_clusters < reading.n_dialogues:
        basis += f", which count as {reading.n_clusters:,} since some are equal"
    if measurement.stop and measurement.stop["stopped_early"]:
        basis += ", where it stopped early"
    return f"{with_interval(reading)} on {basis}"
