"""Chooses what each figure shows, and saves it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from emo_assets.db.results import Results
from emo_assets.records import UNPARSED
from emo_assets.report import figures
from emo_assets.report.comparisons import JudgeView, Row, verdict_of


class Chart(NamedTuple):
    path: str
    caption: str


def _estimate(label: str, row: Row, value: str, neutral: float) -> figures.Estimate:
    return figures.Estimate(
        label, row[value], row["ci_low"], row["ci_high"], verdict_of(row, neutral)
    )


class Charts:
    def __init__(self, results: Results, folder: Path) -> None:
        self._results = results
        self._folder = folder
        self._count = 0

    def of_judge(self, view: JudgeView) -> list[Chart]:
        axis, several = view.headline_axis, len(view.axes) > 1
        axes = view.axes if len(view.pairs) * len(view.axes) <= figures.MOST_ROWS else [axis]
        rates = [
            _estimate(
                f"{pair[0]} vs {pair[1]}" + (f" · {name}" if several else ""), row, "winrate", 0.5
            )
            for pair in view.pairs
            for name, row in view.overall(pair).items()
            if name in axes
        ]
        charts = []
        if len(rates) <= figures.MOST_ROWS:
            svg = figures.forest(rates, "win rate", 0.5, (0, 1))
            charts.append(
                self._save(f"winrates {view.name}", svg, "Win rates, with 95% intervals.")
            )
        ranked = self._results.dicts(
            "FROM leaderboard WHERE judge = ? AND modality = ? AND axis = ? ORDER BY rating DESC",
            [view.name, view.modality, axis],
        )
        if len(ranked) > 2 and all(row["component"] == 1 for row in ranked):
            top = [
                _estimate(row["model"], row, "rating", 1000) for row in ranked[: figures.MOST_ROWS]
            ]
            caption = f"Bradley-Terry ratings on {axis}, with 95% intervals."
            svg = figures.forest(top, "rating", 1000)
            charts.append(self._save(f"leaderboard {view.name}", svg, caption))
        return charts

    def of_classification(self) -> list[Chart]:
        categories = [
            row[0]
            for row in self._results.query("SELECT DISTINCT category FROM samples ORDER BY 1").rows
        ]
        rows = self._results.dicts("FROM accuracy")
        if not rows:
            return []
        chance = 1 / len(categories)
        rates = [_estimate(f"{r['model']} · {r['variant']}", r, "accuracy", chance) for r in rows]
        caption = "Accuracy, with 95% intervals. The dashed line is guessing."
        charts = [
            self._save("accuracy", figures.forest(rates, "accuracy", chance, (0, 1)), caption)
        ]
        counts: dict[str, dict[str, dict[tuple[str, str], int]]] = defaultdict(dict)
        for model, variant, true, predicted, n in self._results.query("FROM confusion").rows:
            counts[model].setdefault(variant, {})[true, predicted] = n
        for model, panels in counts.items():
            named = sorted({predicted for panel in panels.values() for _, predicted in panel})
            columns = [
                *categories,
                *(c for c in named if c not in (*categories, UNPARSED)),
                UNPARSED,
            ]
            caption = f"{model}: true category by row, the category it named by column."
            svg = figures.confusion(panels, categories, columns)
            charts.append(self._save(f"confusion {model}", svg, caption))
        return charts

    def _save(self, name: str, svg: bytes, caption: str) -> Chart:
        self._count += 1
        path = f"figures/{self._count:02}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}.svg"
        (self._folder / "figures").mkdir(exist_ok=True)
        (self._folder / path).write_bytes(svg)
        return Chart(path, caption)
