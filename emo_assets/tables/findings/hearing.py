"""Claims on whether a model follows the tone of a voice, or only reads the words."""

from collections.abc import Iterator

import numpy as np

from emo_assets.stats.hearing import ABOUT
from emo_assets.stats.intervals import ALPHA
from emo_assets.stats.outcomes import Outcomes
from emo_assets.tables.findings.claim import Claim, Statements
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.measurement import Measurement, Reading, Side
from emo_assets.tables.findings.phrases import counted, number_like, so_far, with_interval


def hearing_claims(evidence: Evidence) -> Iterator[Claim]:
    if not evidence.rows("hearing"):
        return
    units = dict(Outcomes.by_group(evidence.frames["hearing_units"], ABOUT))

    def side(row: Row, variant: str, sign: int) -> Side:
        key = tuple((row | {"variant": variant})[name] or "" for name in ABOUT)
        return Side(units[key], sign, (row["model"], ""))

    for row in evidence.rows("hearing"):
        yield _on_hearing(evidence, row, side(row, row["variant"], 1))
    for row in evidence.rows("hearing_gains"):
        sides = side(row, row["variant"], 1), side(row, row["baseline"], -1)
        yield _on_gain(evidence, row, *sides)


def _measurement(row: Row, *sides: Side) -> Measurement:
    interval = row["ci_low"], row["ci_high"]
    # The permutations ask only whether tone does anything. The interval asks whether it would
    # in further clusters too.
    p_value = max(row["p_value"], ALPHA if interval[0] <= 0 <= interval[1] else 0)

    def read(*outcomes: Outcomes) -> Reading:
        return Reading(_value(*outcomes), 0, p_value, row["n_sets"], row["n_clusters"], interval)

    about = {name: row.get(name) for name in (*ABOUT, "baseline")}
    about |= {"axis": "tone" if row["judge"] else None, "is_on_hearing": True}
    return Measurement(about, sides, read)


def _value(one: Outcomes, other: Outcomes | None = None) -> float:
    if other is None:
        return float(np.nanmean(one.counted))
    (sets, _, ours), (their_sets, _, theirs) = one.by_dialogue(), other.by_dialogue()
    _, own, their = np.intersect1d(sets, their_sets, return_indices=True)
    return float(np.mean(ours[own] - theirs[their]))


def _opening(evidence: Evidence, row: Row) -> str:
    if row["judge"]:
        return f"In its replies, judged by {evidence.judge(row)}"
    return "Asked how the speaker sounds"


def _figures(evidence: Evidence, row: Row, reading: Reading) -> str:
    basis = counted(row["n_sets"], "set")
    if row.get("n_planned_sets", 0) > row["n_sets"]:
        basis = f"{row['n_sets']:,} of {counted(row['n_planned_sets'], 'set')}"
    basis += f" of the same words{so_far(evidence)}"
    if clustered_by := evidence.settings["clustered_by"]:
        basis += f", in {counted(row['n_clusters'], 'cluster')} by {clustered_by}"
    return f"{with_interval(reading)} on {basis}"


def _on_hearing(evidence: Evidence, row: Row, side: Side) -> Claim:
    measurement, model = _measurement(row, side), evidence.model(row["model"])
    reading = measurement.reading
    where = f" in {row['variant']}" if evidence.family(row["variant"])["baseline"] else ""
    statements = Statements(
        f"{model} follows the tone of the voice{where}",
        f"{model} goes against the tone of the voice{where}",
        f"whether {model} follows the tone of the voice{where} or only reads the words",
    )
    figures = (
        f"its hearing is {_figures(evidence, row, reading)}, where only reading gives 0 and always "
        "following the tone gives 1"
    )
    most = f"The data allow a hearing of at most {number_like(reading, row['ci_high'])}."
    opening = _opening(evidence, row)
    return Claim(
        "hearing",
        measurement.about,
        [measurement],
        opening,
        statements,
        figures,
        reading.p_value,
        if_undecided=most,
    )


def _on_gain(evidence: Evidence, row: Row, source: Side, derived: Side) -> Claim:
    measurement, model = _measurement(row, source, derived), evidence.model(row["model"])
    other = f"its transcript, {row['baseline']}" if row["is_transcript"] else row["baseline"]
    after = f"in {row['variant']} than in {other}"
    statements = Statements(
        f"{model} follows the tone more {after}",
        f"{model} follows the tone less {after}",
        f"whether {model} follows the tone more or less {after}",
    )
    return Claim(
        "hearing",
        measurement.about,
        [measurement],
        _opening(evidence, row),
        statements,
        f"its hearing differs by {_figures(evidence, row, measurement.reading)}",
        measurement.reading.p_value,
    )
