"""Findings on whether one way of presenting a dialogue helps more than another."""

from collections.abc import Iterator

from emo_assets.findings.evidence import Evidence, Row
from emo_assets.findings.finding import (
    UNDECIDED,
    Finding,
    adjusted,
    basis_of,
    dialogues,
    p_of_rate,
    stop_cautions,
    usual_cautions,
    verdict_of,
    with_interval,
)


def head_to_head_findings(evidence: Evidence) -> Iterator[Finding]:
    """Each model against itself, with the winning variant first."""
    rows = [
        row | {"baseline": row["opponent_variant"], "p_value": p_of_rate(row)}
        for row in evidence.rows("between_variants")
        if (row["winrate"], row["opponent_variant"]) > (0.5, row["variant"])
    ]
    for row in adjusted(rows, "judge", "modality"):
        verdict = verdict_of(row, 1)
        sentence = (
            f"{evidence.judged(row)}, {_claim(verdict, row['model'], 'answers', row)}: against "
            f"itself it wins {with_interval(row, 'winrate')} on {basis_of(row)}."
        )
        cautions = [*usual_cautions(row), *stop_cautions(row, verdict)]
        if row["n_missing"]:
            cautions.append(f"There is no verdict on {dialogues(row['n_missing'])}.")
        yield Finding("contrast", row, verdict, sentence, cautions, row["winrate"])


def contrast_findings(evidence: Evidence) -> Iterator[Finding]:
    """A model's accuracy, or its win rate against another, under two variants."""
    rows = [
        row
        for row in evidence.rows("contrasts")
        if row["kind"] != "interaction" and (row["measure"] == "accuracy" or evidence.is_shown(row))
    ]
    for row in adjusted(rows, "judge", "modality"):
        verdict = verdict_of(row, row["difference"])
        by = f"{with_interval(row, 'difference', '+')} on {dialogues(row['n_samples'])}"
        if row["measure"] == "accuracy":
            said = _claim(verdict, evidence.model(row["model"]), "classifies", row)
            sentence = f"In classification, {said}: its accuracy differs by {by}."
        else:
            said = _claim(verdict, row["model"], "does", row, f" against {row['opponent']}")
            sentence = f"{evidence.judged(row)}, {said}: its win rate differs by {by}."
        yield Finding("contrast", row, verdict, sentence, usual_cautions(row), row["difference"])


def _claim(verdict: str, model: str, verb: str, row: Row, against: str = "") -> str:
    variants = f"{against} from {row['variant']} than from {row['baseline']}"
    if verdict == UNDECIDED:
        return f"we cannot tell whether {model} {verb} better or worse{variants}"
    return f"{model} {verb} {verdict}{variants}"
