"""Differences between variants, paired by dialogue."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emo_assets.stats.intervals import holm, interval_high, interval_low, p_after_looks, p_value
from emo_assets.study.variants import VARIANTS

Row = dict[str, Any]
_SITUATION = "audio prompts gave the situation and this baseline did not"


class Contrast(NamedTuple):
    kind: str
    variant: str
    baseline: str
    warning: str | None = None


def variant_contrasts(
    matches: pd.DataFrame, labels: pd.DataFrame, settings: pd.DataFrame
) -> Iterator[Row]:
    audio_situation = bool(settings["audio_situation"].iloc[0])
    families: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for model, group in labels.groupby("model"):
        for row in _contrast_rows(_by_variant(group, "correct"), audio_situation):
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
        rows = list(_contrast_rows(table, audio_situation))
        for text_judge, on_text in written[key[2:]] if key[1] == "audio" else []:
            found = _speech_less_text("interaction", table - on_text, audio_situation, 2)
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
    matches: pd.DataFrame, between_variants: pd.DataFrame, settings: pd.DataFrame
) -> Iterator[Row]:
    """What each judge by itself makes of speech input in place of text."""
    audio_situation = bool(settings["audio_situation"].iloc[0])
    keys = ["judge", "modality", "axis", "model", "opponent"]
    for key, group in matches.dropna(subset="variant").groupby(keys):
        table = _by_variant(group, "score")
        for row in _speech_less_text("input", table, audio_situation, 1):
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


def planned_contrasts(present: Collection[str], audio_situation: bool) -> list[Contrast]:
    text = _text_baseline(present, audio_situation)
    wanted = [
        Contrast("tone", "audio-emotion", "audio-neutral"),
        Contrast("modality", "image-ctx", "text-ctx"),
    ]
    for name, variant in VARIANTS.items():
        if variant.modality == "audio":
            wanted.append(Contrast("modality", name, *text))
        elif name.endswith("-ctx"):
            wanted.append(Contrast("context", name, name.replace("-ctx", "-bare")))
        elif name != "text-bare":
            wanted.append(Contrast("modality", name, "text-bare"))
    return [c for c in wanted if c.variant in present and c.baseline in present]


def _text_baseline(present: Collection[str], audio_situation: bool) -> tuple[str, str | None]:
    if not audio_situation:
        return "text-bare", None
    return ("text-ctx", None) if "text-ctx" in present else ("text-bare", _SITUATION)


def _by_variant(group: pd.DataFrame, value: str) -> pd.DataFrame:
    """The mean over a dialogue's repeats."""
    return group.groupby(["sample_id", "variant"])[value].mean().unstack()


def _contrast_rows(table: pd.DataFrame, audio_situation: bool) -> Iterator[Row]:
    for contrast in planned_contrasts(table.columns, audio_situation):
        yield from _tested(contrast, table[contrast.variant] - table[contrast.baseline], 1)


def _speech_less_text(kind: str, table: pd.DataFrame, situation: bool, bound: int) -> Iterator[Row]:
    table = table.dropna(axis="columns", how="all")
    baseline, warning = _text_baseline(table.columns, situation)
    heard = [name for name in table.columns if name.startswith("audio")]
    if heard and baseline in table.columns:
        contrast = Contrast(kind, "audio", baseline, warning)
        yield from _tested(contrast, table[heard].mean(axis="columns") - table[baseline], bound)


def _tested(contrast: Contrast, differences: pd.Series, bound: int) -> Iterator[Row]:
    return (contrast._asdict() | row for row in paired(differences, bound))


def paired(differences: pd.Series, bound: int = 1) -> Iterator[Row]:
    """Differences lie within ±bound. Rescaled to 0..1, they take the same interval as a rate."""
    scaled = (differences.dropna().to_numpy(float) + bound) / (2 * bound)
    if size := len(scaled):
        estimate = scaled.mean(), scaled.std(ddof=1) / np.sqrt(size) if size > 1 else 0, size
        yield {
            "n_samples": size,
            "difference": bound * (2 * estimate[0] - 1),
            "ci_low": bound * (2 * interval_low(*estimate) - 1),
            "ci_high": bound * (2 * interval_high(*estimate) - 1),
            "p_value": p_value(*estimate),
        }


def _mirrored(row: Row) -> Row:
    return row | {
        "model": row["opponent"],
        "opponent": row["model"],
        "difference": 0 - row["difference"],
        "ci_low": -row["ci_high"],
        "ci_high": -row["ci_low"],
    }
