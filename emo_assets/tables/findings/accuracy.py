"""Claims on classification: a model against guessing, against another, and under two variants."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from emo_assets.stats.outcomes import Outcomes
from emo_assets.stats.permutation import p_after_fitting
from emo_assets.tables.findings.claim import Claim, comparing
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.measurement import (
    Measurement,
    Reading,
    Side,
    difference,
    rate_reading,
)
from emo_assets.tables.findings.phrases import figures


class Classifications:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        frame = evidence.frames["label_outcomes"]
        if not frame.empty:
            # Where the question is the tone, `hearing` makes the claim.
            on_words = [name for name, row in evidence.variants.rows.items() if not row["is_toned"]]
            frame = frame[frame["variant"].isin(on_words)]
        gold = {row["sample_id"]: row["gold_labels"] for row in evidence.rows("dialogues")}
        # By the codes that `Outcomes` has for dialogues.
        self._gold_labels = [list(gold[sample_id]) for sample_id in frame["sample_id"].unique()]
        self._n_unparsed = frame.groupby(["model", "variant"])["n_unparsed"].sum()
        groups = Outcomes.by_group(frame, ["model", "variant"])
        answered = [(key, outcomes) for key, outcomes in groups if outcomes.has_answers]
        self._best_first = dict(sorted(answered, key=lambda group: -group[1].rate.value))

    def claims(self) -> Iterator[Claim]:
        for claim in self._claims():
            models = claim.about["model"], claim.about.get("opponent")
            if any(self._evidence.is_fitted(name) for name in models if name):
                claim.p_value = p_after_fitting(claim.p_value)
            yield claim

    def _claims(self) -> Iterator[Claim]:
        by_model, by_variant = defaultdict(list), defaultdict(list)
        for model, variant in self._best_first:
            by_model[model].append(variant)
            by_variant[variant].append(model)
            yield self._against_guessing(model, variant)
        differences = []
        for variant, models in sorted(by_variant.items()):
            differences += [self._between_models(variant, *two) for two in combinations(models, 2)]
        for model, variants in sorted(by_model.items()):
            for _, variant, baseline, _ in self._evidence.variants.contrasts(variants):
                differences.append(self._between_variants(model, variant, baseline))
        yield from filter(None, differences)

    def _side(self, model: str, variant: str) -> Side:
        return Side(self._best_first[model, variant], 1, (model, ""))

    def _absent_categories(self, *sides: Side) -> Row:
        """Those whose dialogues all went without an answer, and not for being still to come."""
        absent = set()
        for outcomes in (side.outcomes for side in sides if side.outcomes.has_gaps):
            is_missing = np.isnan(outcomes.counted) & ~np.isnan(outcomes.low)
            lost, left = (outcomes.dialogue[which] for which in (is_missing, ~is_missing))
            absent |= {self._gold_labels[n][0] for n in lost} - {
                self._gold_labels[n][0] for n in left
            }
        return {"absent_categories": sorted(absent)}

    def _read_accuracy(self, outcomes: Outcomes) -> Reading:
        """To name the largest category every time takes no more understanding than to guess."""
        scored = outcomes.dialogue[~np.isnan(outcomes.counted)]
        sizes = Counter(label for dialogue in scored for label in self._gold_labels[dialogue])
        bar = max(1 / self._evidence.settings["n_categories"], max(sizes.values()) / len(scored))
        return rate_reading(outcomes.rate, len(scored), bar)

    def _against_guessing(self, model: str, variant: str) -> Claim:
        evidence, side = self._evidence, self._side(model, variant)
        about = {"model": model, "variant": variant} | self._absent_categories(side)
        measurement = Measurement(about, [side], self._read_accuracy)
        bar = measurement.reading.neutral
        is_even = bar < 1 / evidence.settings["n_categories"] + 1e-9
        rival = "guessing" if is_even else "always naming the largest category"
        n_unparsed = self._n_unparsed[model, variant]
        return Claim(
            "accuracy",
            about,
            [measurement],
            f"From {variant}",
            comparing(f"{evidence.model(model)} classifies", f"than {rival} ({bar:.2f})"),
            f"accuracy {figures(evidence, measurement)}",
            measurement.reading.p_value,
            [f"{n_unparsed} of its replies named no single category."] if n_unparsed else [],
        )

    def _between_models(self, variant: str, model: str, opponent: str) -> Claim | None:
        evidence, sides = (
            self._evidence,
            (self._side(model, variant), self._side(opponent, variant)),
        )
        about = {"model": model, "opponent": opponent, "variant": variant}
        measurement = difference(about | self._absent_categories(*sides), *sides)
        if not measurement.reading.n_dialogues:
            return None
        return Claim(
            "accuracy",
            about,
            [measurement],
            f"From {variant}",
            comparing(f"{evidence.model(model)} classifies", f"than {evidence.model(opponent)}"),
            f"accuracy differs by {figures(evidence, measurement)}",
            measurement.reading.p_value,
        )

    def _between_variants(self, model: str, variant: str, baseline: str) -> Claim | None:
        evidence, sides = self._evidence, (self._side(model, variant), self._side(model, baseline))
        about = {"model": model, "variant": variant, "baseline": baseline}
        measurement = difference(
            about | self._absent_categories(*sides), *sides, [(variant, baseline)]
        )
        if not measurement.reading.n_dialogues:
            return None
        return Claim(
            "contrast",
            about,
            [measurement],
            "In classification",
            comparing(
                f"{evidence.model(model)} classifies", f"from {variant} than from {baseline}"
            ),
            f"its accuracy differs by {figures(evidence, measurement)}",
            measurement.reading.p_value,
        )
