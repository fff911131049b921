"""Chooses what each figure shows, and saves it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from emo_assets.records import UNPARSED
from emo_assets.report import figures
from emo_assets.report.comparisons import JudgeView, Rows, pair_label
from emo_assets.report.figures import Estimate
from emo_assets.report.hearing_sheets import asked_for, model_label
from emo_assets.report.sheet import WITHHELD, Decision, Row, withheld_note
from emo_assets.tables.findings.withheld import rules_in

_MOST_ON_FIRST_SCREEN = 8
_ON_A_GRID_OF_LABELS = (
    "A cell has the commonest answer and its share, and is the darker the more often the tone is "
    "named. A model that hears is alike down each column, and one that reads along each row."
)
_ON_A_GRID_OF_REPLIES = (
    "A cell has the win rate of the reply that was made for that tone. Only the mean of all cells "
    "speaks of hearing: a judge may like one tone's replies throughout."
)


class Forest(NamedTuple):
    """The page draws it from these, so that its text keeps its size on a phone."""

    estimates: list[Estimate]
    neutral: float
    limits: tuple[float, float]
    digits: int

    def percent(self, value: float) -> float:
        low, high = self.limits
        return round(100 * (value - low) / (high - low), 1)


class Chart(NamedTuple):
    path: str
    caption: str
    forest: Forest | None = None


def _estimate(label: str, row: Row, value: str, decision: Decision) -> Estimate:
    label += f" {WITHHELD}" if decision.withheld else ""
    ends = row["ci_low"], row["ci_high"]
    return Estimate(label, row[value], *ends, decision.verdict or "cannot tell", decision.withheld)


def _found(label: str, finding: Row) -> Estimate:
    verdict = finding["verdict"] if finding["is_decided"] else ""
    decision = Decision(verdict, tuple(rules_in(finding["withheld"])))
    return _estimate(label, finding, "estimate", decision)


class Charts:
    def __init__(self, rows: Rows, folder: Path) -> None:
        self._rows = rows
        self._folder = folder
        self._count = 0

    def first(self, views: list[JudgeView]) -> Chart | None:
        """Of the judge of the first finding; without one that may be relied on, of accuracy."""
        leader = next((row for row in self._rows("findings") if row["is_headline"]), None)
        for view in views:
            if leader and leader["kind"] == "leader" and leader in view.own("findings"):
                # The ratings are the judge's alone, so they cannot stand for corrected rates.
                has_many = len(view.all_pairs) > _MOST_ON_FIRST_SCREEN and not leader["people"]
                ratings = self._ratings(view, _MOST_ON_FIRST_SCREEN) if has_many else None
                return ratings or self._rates(view, [view.headline_axis], _MOST_ON_FIRST_SCREEN)
        return self._hearing(_MOST_ON_FIRST_SCREEN) or self._accuracy(_MOST_ON_FIRST_SCREEN)

    def of_hearing(self) -> list[Chart]:
        charts = list(filter(None, [self._hearing(figures.MOST_ROWS)]))
        grids = defaultdict(list)
        for row in self._rows("hearing_grid"):
            grids[row["model"], row["variant"], row["judge"]].append(row)
        tones = {clip["family"]: clip["tones"] for clip in self._rows("staging.toned_clips")}
        for (model, variant, judge), own in grids.items():
            cells = {}
            for row in own:
                share = row["follows_voice"] if judge else row["commonest_share"]
                text = "\n".join(filter(None, [row["commonest_answer"], f"{share:.2f}"]))
                cells[row["words_category"] or "any", row["tone"]] = row["follows_voice"], text
            caption = f"{model_label(self._rows, own[0])} in {variant}, {asked_for(own[0])}. "
            caption += _ON_A_GRID_OF_REPLIES if judge else _ON_A_GRID_OF_LABELS
            svg = figures.words_by_tone(cells, tones[variant])
            charts.append(Chart(self._save(f"words by tone {model}", svg), caption))
        return charts

    def _hearing(self, most: int) -> Chart | None:
        """The models, then the probe, and the script."""
        found = [r for r in self._rows("findings") if r["kind"] == "hearing" and not r["baseline"]]
        fitted = {row["model"] for row in self._rows("models") if row["is_fitted"]}
        has_variants = len({row["variant"] for row in found}) > 1
        estimates = []
        for row in sorted(found, key=lambda row: row["model"] in fitted)[:most]:
            parts = [model_label(self._rows, row), row["variant"] if has_variants else ""]
            parts.append(row["judge"] and asked_for(row))
            estimates.append(_found(" · ".join(filter(None, parts)), row))
        if not estimates:
            return None
        estimates.append(Estimate("the script: words alone", 0, 0, 0, "cannot tell"))
        caption = "Hearing: 0 is reading the words alone, and 1 is always following the tone."
        caption += f" The first {most} of {len(found)}." if found[most:] else ""
        limits = min(-0.2, *(own.low for own in estimates)), 1
        return self._forest("hearing", "hearing", caption, Forest(estimates, 0, limits, 2))

    def of_judge(self, view: JudgeView) -> list[Chart]:
        fits = len(view.pairs) * len(view.trust) <= figures.MOST_ROWS
        charts = [self._rates(view, list(view.trust) if fits else [view.headline_axis])]
        if len(view.ranking) > 2:
            charts.append(self._ratings(view, figures.MOST_ROWS))
        return list(filter(None, charts))

    def of_classification(self) -> list[Chart]:
        charts = list(filter(None, [self._accuracy(figures.MOST_ROWS)]))
        counts: dict[str, dict[str, dict[tuple[str, str], int]]] = defaultdict(dict)
        for row in self._rows("confusion"):
            panel = counts[row["model"]].setdefault(row["variant"], {})
            panel[row["true_category"], row["predicted_category"]] = row["n"]
        categories = sorted({row["true_category"] for row in self._rows("confusion")})
        for model, panels in counts.items():
            named = {predicted for panel in panels.values() for _, predicted in panel}
            columns = [*categories, *sorted(named - {*categories, UNPARSED}), UNPARSED]
            caption = f"{model}: true category by row, the category it named by column."
            svg = figures.confusion(panels, categories, columns)
            charts.append(Chart(self._save(f"confusion {model}", svg), caption))
        return charts

    def _rates(
        self, view: JudgeView, axes: list[str], most: int = figures.MOST_ROWS
    ) -> Chart | None:
        """As the findings have them: corrected, where people have voted enough."""
        rows = [r for r in view.of_pairs("findings") if r["kind"] == "pair" and r["axis"] in axes]
        rates = []
        for row in rows[:most]:
            label = pair_label(row) + (f" · {row['axis']}" if axes[1:] else "")
            label += " (corrected)" if row["people"] else ""
            rates.append(_found(label, row))
        caption = f"Win rates{'' if axes[1:] else f' on {axes[0]}'}, judged by {view.title}."
        caption += f" The first {most} of {len(rows)}." if rows[most:] else ""
        return self._forest(
            f"winrates {view.name}", "win rate", caption, Forest(rates, 0.5, (0, 1), 2)
        )

    def _ratings(self, view: JudgeView, most: int) -> Chart | None:
        if not view.ranking or view.ranking[-1]["component"] > 1:
            return None
        axis = view.headline_axis
        top = []
        for row in view.ranking[:most]:
            top.append(_estimate(row["model"], row, "rating", view.decisions.of_rating(row)))
        limits = min(990, *(e.low for e in top)), max(1010, *(e.high for e in top))
        caption = f"Ratings on {axis}, judged by {view.title}"
        caption += f": the top {most} of {len(view.ranking)}." if view.ranking[most:] else "."
        if shared := view.ranking[0]["variants"]:
            caption += f" They are ranked on {shared} alone."
        return self._forest(
            f"leaderboard {view.name}", "rating", caption, Forest(top, 1000, limits, 0)
        )

    def _accuracy(self, most: int) -> Chart | None:
        rows = [r for r in self._rows("findings") if r["kind"] == "accuracy" and not r["opponent"]]
        rates = [_found(f"{row['model']} · {row['variant']}", row) for row in rows[:most]]
        chance = 1 / max(1, self._rows("staging.settings")[0]["n_categories"])
        caption = f"Accuracy: the best {most} of {len(rows)}." if rows[most:] else "Accuracy."
        caption += " The dashed line is guessing."
        return self._forest("accuracy", "accuracy", caption, Forest(rates, chance, (0, 1), 2))

    def _forest(self, name: str, measure: str, caption: str, forest: Forest) -> Chart | None:
        if not forest.estimates:
            return None
        caption += " Bars are 95% intervals, coloured where the findings decide."
        if note := withheld_note(rule for own in forest.estimates for rule in own.withheld):
            caption += f" {note}"
        svg = figures.forest(forest.estimates, measure, forest.neutral, forest.limits)
        return Chart(self._save(name, svg), caption, forest)

    def _save(self, name: str, svg: bytes) -> str:
        self._count += 1
        path = f"figures/{self._count:02}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}.svg"
        (self._folder / "figures").mkdir(exist_ok=True)
        (self._folder / path).write_bytes(svg)
        return path
