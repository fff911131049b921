"""Differences between variants, paired by dialogue."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import Rate, holm, p_after_looks, p_value
from emo_assets.study.variants import VARIANTS

Row = dict[str, Any]
_TEXTS = ("text-bare", "text-ctx")
# Why a variant and a baseline cannot show the effect of their modality, by their names.
Unequal = Mapping[tuple[str, str], str]


class Contrast(NamedTuple):
    kind: str
    variant: str
    baseline: str
    warning: str | None = None


def unequal_in(unequal_variants: pd.DataFrame) -> Unequal:
    return {(one, other): why for one, other, why in unequal_variants.itertuples(index=False)}


def variant_contrasts(
    matches: pd.DataFrame, labels: pd.DataFrame, unequal_variants: pd.DataFrame
) -> Iterator[Row]:
    unequal = unequal_in(unequal_variants)
    families: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for model, group in labels.groupby("model"):
        for row in _contrast_rows(_by_variant(group, "correct"), unequal):
            families["accuracy",].append(row | {"measure": "accuracy", "model": model})

    keys = ["judge", "modality", "axis", "model", "opponent"]
    scores = {
        key: _by_variant(group, "score")
        for key, group in matches.dropna(subset="variant").groupby(keys)
    }
    written = defaultdict(list)
    for (judge, modality, *unit), table in scores.items():
        if modality == "text":
            written[tuple(unit)].append((judge, table))
    for key, table in scores.items():
        rows = list(_contrast_rows(table, unequal))
        for text_judge, on_text in written[key[2:]] if key[1] == "audio" else []:
            found = _speech_less_text("interaction", table - on_text, unequal, 2)
            rows += [row | {"text_judge": text_judge} for row in found]
        about = dict(zip(keys, key, strict=True)) | {"measure": "winrate"}
        families[key[:3]] += [row | about for row in rows]

    for family in filter(None, families.values()):
        adjusted = holm([row["p_value"] for row in family])
        for row, p_holm in zip(family, adjusted, strict=True):
            yield row | {"p_holm": p_holm}
            if row["measure"] == "winrate":
                yield _mirrored(row) | {"p_holm": p_holm}


def input_effects(
    matches: pd.DataFrame, between_variants: pd.DataFrame, unequal_variants: pd.DataFrame
) -> Iterator[Row]:
    """What each judge by itself makes of speech input in place of text."""
    unequal = unequal_in(unequal_variants)
    keys = ["judge", "modality", "axis", "model", "opponent"]
    for key, group in matches.dropna(subset="variant").groupby(keys):
        table = _by_variant(group, "score")
        for row in _speech_less_text("input", table, unequal, 1):
            row |= dict(zip(keys, key, strict=True))
            yield from (row, _mirrored(row))
    for row in between_variants.to_dict("records"):
        if row["variant"].startswith("audio") and row["opponent_variant"].startswith("text"):
            estimate = row["winrate"], np.nan_to_num(row["se"]), row["n_samples"]
            yield {name: row[name] for name in (*keys[:4], "variant", "n_samples")} | {
                "baseline": row["opponent_variant"],
                "difference": row["winrate"] - 0.5,
                "ci_low": row["ci_low"] - 0.5,
                "ci_high": row["ci_high"] - 0.5,
                "p_value": p_after_looks(p_value(*estimate), row["look_alpha"]),
                "warning": row["warning"] if isinstance(row["warning"], str) else None,
            }


def planned_contrasts(present: Collection[str], unequal: Unequal) -> list[Contrast]:
    wanted = [Contrast("tone", "audio-emotion", "audio-neutral")]
    for name, variant in VARIANTS.items():
        if variant.shows_situation:
            wanted.append(Contrast("context", name, name.replace("-ctx", "-bare")))
        if name not in _TEXTS and (text := text_baseline(name, present, unequal)):
            wanted.append(Contrast("modality", name, text, unequal.get((name, text))))
    return [c for c in wanted if c.variant in present and c.baseline in present]


def text_baseline(variant: str, present: Collection[str], unequal: Unequal) -> str | None:
    """The text that tells as much as this variant does; failing that, for speech, any text."""
    if not variant.startswith("audio"):
        return "text-ctx" if VARIANTS[variant].shows_situation else "text-bare"
    texts = [name for name in _TEXTS if name in present]
    return min(texts, key=lambda text: (variant, text) in unequal, default=None)


def _by_variant(group: pd.DataFrame, value: str) -> pd.DataFrame:
    """The mean over a dialogue's repeats."""
    return group.groupby(["cluster", "sample_id", "variant"])[value].mean().unstack()


def _contrast_rows(table: pd.DataFrame, unequal: Unequal) -> Iterator[Row]:
    for contrast in planned_contrasts(table.columns, unequal):
        yield from _tested(contrast, table[contrast.variant] - table[contrast.baseline], 1)


def _speech_less_text(
    kind: str, table: pd.DataFrame, unequal: Unequal, bound: int
) -> Iterator[Row]:
    table = table.dropna(axis="columns", how="all")
    heard = [name for name in table.columns if name.startswith("audio")]
    if heard and (baseline := text_baseline(heard[0], table.columns, unequal)):
        contrast = Contrast(kind, "audio", baseline, unequal.get((heard[0], baseline)))
        yield from _tested(contrast, table[heard].mean(axis="columns") - table[baseline], bound)


def _tested(contrast: Contrast, differences: pd.Series, bound: int) -> Iterator[Row]:
    """Differences lie within ±bound. Rescaled to 0..1, they take the same interval as a rate."""
    clusters = pd.factorize(differences.index.get_level_values("cluster"))[0]
    rate = Rate.of((differences.to_numpy(float) + bound) / (2 * bound), clusters)
    if rate.n_clusters:
        low, high = rate.interval()
        yield contrast._asdict() | {
            "n_samples": rate.n_clusters,
            "difference": bound * (2 * rate.value - 1),
            "ci_low": bound * (2 * low - 1),
            "ci_high": bound * (2 * high - 1),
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
