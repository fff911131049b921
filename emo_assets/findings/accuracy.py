"""Findings on classification: each model against guessing, and against each other."""

from collections.abc import Iterator
from itertools import combinations

from emo_assets.findings.evidence import Evidence
from emo_assets.findings.finding import (
    Finding,
    adjusted,
    claim,
    dialogues,
    usual_cautions,
    verdict_of,
    with_interval,
)
from emo_assets.records import UNPARSED
from emo_assets.stats.contrasts import paired
from emo_assets.stats.intervals import interval_high, interval_low, p_value


def accuracy_findings(evidence: Evidence) -> Iterator[Finding]:
    [settings], rows = evidence.rows("settings"), []
    for (model, variant), own in evidence.frames["labels"].groupby(["model", "variant"]):
        scores = own.groupby("sample_id")["correct"].mean()
        shares = own.drop_duplicates("sample_id")["category"].value_counts(normalize=True)
        # To name the largest category every time takes no more understanding than to guess.
        bar = max(1 / settings["n_categories"], shares.iloc[0])
        estimate = scores.mean(), scores.sem() if len(scores) > 1 else 0, len(scores)
        rows.append(
            {"model": model, "variant": variant, "axis": None, "accuracy": estimate[0], "bar": bar}
            | {"ci_low": interval_low(*estimate), "ci_high": interval_high(*estimate)}
            | {"p_value": p_value(*estimate, against=bar), "n": len(scores)}
            | {"n_unparsed": int((own["label"] == UNPARSED).sum())}
        )
    for row in sorted(adjusted(rows), key=lambda row: -row["accuracy"]):
        verdict = verdict_of(row, row["accuracy"] - row["bar"])
        is_even = row["bar"] < 1 / settings["n_categories"] + 1e-9
        rival = "guessing" if is_even else "always naming the largest category"
        said = claim(verdict, evidence.model(row["model"]), rival, "classifies")
        sentence = (
            f"From {row['variant']}, {said} ({row['bar']:.2f}): "
            f"accuracy {with_interval(row, 'accuracy')} on {dialogues(row['n'])}."
        )
        cautions = usual_cautions(row)
        if row["n_unparsed"]:
            cautions.append(f"{row['n_unparsed']} of its replies named no single category.")
        yield Finding("accuracy", row, verdict, sentence, cautions, row["accuracy"])


def accuracy_pair_findings(evidence: Evidence) -> Iterator[Finding]:
    rows = []
    for variant, own in evidence.frames["labels"].groupby("variant"):
        scores = own.groupby(["sample_id", "model"])["correct"].mean().unstack()
        best_first = scores.mean().sort_values(ascending=False, kind="stable").index
        for model, opponent in combinations(best_first, 2):
            about = {"model": model, "opponent": opponent, "variant": variant, "axis": None}
            rows += [about | row for row in paired(scores[model] - scores[opponent])]
    for row in adjusted(rows):
        verdict = verdict_of(row, row["difference"])
        names = evidence.model(row["model"]), evidence.model(row["opponent"])
        sentence = (
            f"From {row['variant']}, {claim(verdict, *names, 'classifies')}: accuracy differs by "
            f"{with_interval(row, 'difference', '+')} on {dialogues(row['n_samples'])}."
        )
        yield Finding("accuracy", row, verdict, sentence, usual_cautions(row), row["difference"])
