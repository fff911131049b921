"""Differences between variants, paired by dialogue."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import Rate, holm, p_after_looks, p_value

Row = dict[str, Any]


class Contrast(NamedTuple):
    kind: str
    variant: str
    baseline: str
    warning: str | None = None


class Variants:
    """What `staging.variants` says of each, and which of them are set against each other."""

    def __init__(self, variants: pd.DataFrame, unequal_variants: pd.DataFrame) -> None:
        rows = variants.astype(object).where(variants.notna(), None).to_dict("records")
        self.rows = {row["variant"]: row for row in rows}
        # Why a variant and a baseline cannot show the effect of their modality.
        self.unequal = {(a, b): why for a, b, why in unequal_variants.itertuples(index=False)}

    def presets_of(self, modality: str, among: Iterable[str]) -> list[str]:
        """A derived variant is compared with its source alone."""
        rows = [self.rows[name] for name in sorted(among) if name in self.rows]
        presets = [row for row in rows if row["contrast"] != "derived"]
        return [row["variant"] for row in presets if row["modality"] == modality]

    def contrasts(self, present: Collection[str]) -> list[Contrast]:
        found = []
        for name, row in self.rows.items():
            if name not in present:
                continue
            if row["baseline"] in present:
                warning = self.unequal.get((name, row["baseline"]))
                found.append(Contrast(row["contrast"], name, row["baseline"], warning))
            if row["modality"] != "text" and row["contrast"] != "derived":
                text = self.text_baseline(name, present)
                if text:
                    found.append(Contrast("modality", name, text, self.unequal.get((name, text))))
        return found

    def text_baseline(self, variant: str, present: Collection[str]) -> str | None:
        """The text that tells as much as this variant does; failing that, for speech, any text."""
        texts = self.presets_of("text", present)
        row = self.rows[variant]
        if row["modality"] == "image":
            texts = [text for text in texts if self.rows[text]["contrast"] == row["contrast"]]
        return min(texts, key=lambda text: (variant, text) in self.unequal, default=None)


def variant_contrasts(
    matches: pd.DataFrame, labels: pd.DataFrame, *about_variants: pd.DataFrame
) -> Iterator[Row]:
    variants = Variants(*about_variants)
    families: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for model, group in labels.groupby("model"):
        for row in _contrast_rows(_by_variant(group, "correct"), variants):
            families["accuracy",].append(row | {"measure": "accuracy", "model": model})

    keys = ["judge", "modality", "axis", "model", "opponent"]
    scores = {
        key: _by_variant(group, "score")
        for key, group in matches.dropna(subset="variant").groupby(keys)
    }
    for key, table in scores.items():
        rows = _contrast_rows(table, variants)
        about = dict(zip(keys, key, strict=True)) | {"measure": "winrate"}
        families[key[:3]] += [row | about for row in rows]

    for family in filter(None, families.values()):
        adjusted = holm([row["p_value"] for row in family])
        for row, p_holm in zip(family, adjusted, strict=True):
            yield row | {"p_holm": p_holm}
            if row["measure"] == "winrate":
                yield _mirrored(row) | {"p_holm": p_holm}


def input_effects(
    matches: pd.DataFrame, between_variants: pd.DataFrame, *about_variants: pd.DataFrame
) -> Iterator[Row]:
    """What each judge by itself makes of speech input in place of text."""
    variants = Variants(*about_variants)
    keys = ["judge", "modality", "axis", "model", "opponent"]
    for key, group in matches.dropna(subset="variant").groupby(keys):
        table = _by_variant(group, "score")
        for row in _speech_less_text(table, variants):
            row |= dict(zip(keys, key, strict=True))
            yield from (row, _mirrored(row))
    for row in between_variants.to_dict("records"):
        is_speech = variants.presets_of("audio", [row["variant"]])
        if is_speech and variants.presets_of("text", [row["opponent_variant"]]):
            estimate = row["winrate"], np.nan_to_num(row["se"]), row["n_samples"]
            yield {name: row[name] for name in (*keys[:4], "variant", "n_samples")} | {
                "baseline": row["opponent_variant"],
                "difference": row["winrate"] - 0.5,
                "ci_low": row["ci_low"] - 0.5,
                "ci_high": row["ci_high"] - 0.5,
                "p_value": p_after_looks(p_value(*estimate), row["look_alpha"]),
                "warning": row["warning"] if isinstance(row["warning"], str) else None,
            }


def _by_variant(group: pd.DataFrame, value: str) -> pd.DataFrame:
    """The mean over a dialogue's repeats."""
    return group.groupby(["cluster", "sample_id", "variant"])[value].mean().unstack()


def _contrast_rows(table: pd.DataFrame, variants: Variants) -> Iterator[Row]:
    for contrast in variants.contrasts(table.columns):
        yield from _tested(contrast, table[contrast.variant] - table[contrast.baseline])


def _speech_less_text(table: pd.DataFrame, variants: Variants) -> Iterator[Row]:
    table = table.dropna(axis="columns", how="all")
    heard = variants.presets_of("audio", table.columns)
    if heard and (baseline := variants.text_baseline(heard[0], table.columns)):
        contrast = Contrast("input", "audio", baseline, variants.unequal.get((heard[0], baseline)))
        yield from _tested(contrast, table[heard].mean(axis="columns") - table[baseline])


def _tested(contrast: Contrast, differences: pd.Series) -> Iterator[Row]:
    """Differences lie within ±1. Rescaled to 0..1, they take the same interval as a rate."""
    clusters = pd.factorize(differences.index.get_level_values("cluster"))[0]
    rate = Rate.of((differences.to_numpy(float) + 1) / 2, clusters)
    if rate.n_clusters:
        low, high = rate.interval()
        yield contrast._asdict() | {
            "n_samples": rate.n_clusters,
            "difference": 2 * rate.value - 1,
            "ci_low": 2 * low - 1,
            "ci_high": 2 * high - 1,
            "p_value": rate.p_value(),
        }


def _mirrored(row: Row) -> Row:
    return row | {
        "model": row["opponent"],
        "opponent": row["model"],
        "difference": 0 - row["difference"],
        "ci_low": -row["ci_high"],
        "ci_high": -row["ci_low"],
    }
