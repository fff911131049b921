"""Chooses what each figure shows, and words its caption."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from emo_assets.records import UNPARSED
from emo_assets.report import figures
from emo_assets.report.comparisons import JudgeView, Rows, pair_label
from emo_assets.report.figure_files import FigureFiles
from emo_assets.report.figures import Estimate
from emo_assets.report.hearing_sheets import asked_for, model_label
from emo_assets.report.sheet import WITHHELD, Cell, Decision, Row, withheld_note
from emo_assets.report.wording import Words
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
    # Of its SVG and PDF files.
    stem: str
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
    def __init__(self, rows: Rows, files: FigureFiles, words: Words) -> None:
        self._rows, self._files = rows, files
        self._words, self._say = words, words.say

    def first(self, views: list[JudgeView]) -> Chart | None:
        """Of the judge of the first finding; without one that may be relied on, of what is left."""
        leader = next((row for row in self._rows("findings") if row["is_headline"]), None)
        for view in views:
            if leader and leader["kind"] == "leader" and leader in view.own("findings"):
                if view.scores:
                    return self._scores(view, _MOST_ON_FIRST_SCREEN)
                # The ratings are the judge's alone, so they cannot stand for corrected rates.
                has_many = len(view.all_pairs) > _MOST_ON_FIRST_SCREEN and not leader["people"]
                ratings = self._ratings(view, _MOST_ON_FIRST_SCREEN) if has_many else None
                return ratings or self._rates(view, [view.headline_axis], _MOST_ON_FIRST_SCREEN)
        return self._hearing(_MOST_ON_FIRST_SCREEN) or self._accuracy(_MOST_ON_FIRST_SCREEN)

    def of_judge(self, view: JudgeView) -> list[Chart]:
        fits = len(view.pairs) * len(view.trust) <= figures.MOST_ROWS
        charts = [self._rates(view, list(view.trust) if fits else [view.headline_axis])]
        if len(view.ranking) > 2:
            charts.append(self._ratings(view, figures.MOST_ROWS))
        return list(filter(None, [*charts, self._scores(view, figures.MOST_ROWS)]))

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
            whose = model_label(self._rows, own[0]), variant, self._say(asked_for(own[0]))
            caption = self._words.labelled(", ".join(whose)) + ". "
            caption += self._words.prose(_ON_A_GRID_OF_REPLIES if judge else _ON_A_GRID_OF_LABELS)
            draw = partial(figures.words_by_tone, cells, tones[variant])
            charts.append(self._chart(f"words by tone {model}", (variant, judge), caption, draw))
        return charts

    def of_classification(self) -> list[Chart]:
        charts = list(filter(None, [self._accuracy(figures.MOST_ROWS)]))
        counts: dict[str, dict[str, dict[tuple[str, str], int]]] = defaultdict(dict)
        for row in self._rows("confusion"):
            panel = counts[row["model"]].setdefault(self._words.labelled(row["variant"]), {})
            panel[row["true_category"], row["predicted_category"]] = row["n"]
        categories = sorted({row["true_category"] for row in self._rows("confusion")})
        for model, panels in counts.items():
            named = {predicted for panel in panels.values() for _, predicted in panel}
            columns = [*categories, *sorted(named - {*categories, UNPARSED}), UNPARSED]
            caption = self._say(
                "{model}: true category by row, the category it named by column.", model=model
            )
            draw = partial(figures.confusion, panels, categories, columns)
            charts.append(self._chart(f"confusion {model}", None, caption, draw))
        return charts

    def of_costs(self, views: list[JudgeView]) -> Chart | None:
        task, measure, quality = self._quality(views)
        panels: dict[str, list[tuple[float, Estimate]]] = defaultdict(list)
        for row in self._rows("reply_costs"):
            if row["task"] == task and (own := quality.get(row["model"])):
                if row["usd_per_answer"] is not None:
                    panels["dollars for 1,000 answers"].append((1_000 * row["usd_per_answer"], own))
                if row["median_seconds"] is not None:
                    panels["median seconds for an answer"].append((row["median_seconds"], own))
        if not panels:
            return None
        caption = self._say(
            "Quality against cost and against time. Quality is {measure}.", measure=measure
        )
        caption += " " + self._say("A model without prices has no place in a panel of dollars.")
        caption += self._on_bars([own for points in panels.values() for _, own in points])
        draw = partial(
            figures.against_costs, measure.partition(",")[0], dict(sorted(panels.items()))
        )
        return self._chart("quality against cost", None, caption, draw)

    def _quality(self, views: list[JudgeView]) -> tuple[str, str, dict[str, Estimate]]:
        """Under the most trusted judge; or else each model's accuracy, on its first variant."""
        for view in (view for view in views if view.standing != "distrusted"):
            forest = self._mean_scores(view) if view.scores else self._rated(view)
            if forest:
                phrase = "the mean score, by {judge}" if view.scores else "the rating, by {judge}"
                return "respond", self._say(phrase, judge=view.name), forest
        found = [r for r in self._rows("findings") if r["kind"] == "accuracy" and not r["opponent"]]
        shares = Counter(row["variant"] for row in found)
        variant = max(sorted(shares), key=shares.__getitem__, default="")
        by_model = {r["model"]: _found(r["model"], r) for r in found if r["variant"] == variant}
        return (
            "classify",
            self._say("accuracy, from {form}", form=self._words.labelled(variant)),
            by_model,
        )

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
        estimates.append(Estimate(self._say("the script: words alone"), 0, 0, 0, "cannot tell"))
        caption = self._say(
            "Hearing: 0 is reading the words alone, and 1 is always following the tone."
        )
        limits = min(-0.2, *(own.low for own in estimates)), 1
        return self._forest(
            "hearing",
            "hearing",
            caption + self._first(most, found),
            Forest(estimates, 0, limits, 2),
        )

    def _rates(
        self, view: JudgeView, axes: list[str], most: int = figures.MOST_ROWS
    ) -> Chart | None:
        """As the findings have them: corrected, where people have voted enough."""
        rows = [r for r in view.of_pairs("findings") if r["kind"] == "pair" and r["axis"] in axes]
        rates = []
        for row in rows[:most]:
            label = pair_label(row) + (f" · {self._say(row['axis'])}" if axes[1:] else "")
            label += f" ({self._say('corrected')})" if row["people"] else ""
            rates.append(_found(label, row))
        caption = self._say("How often the first of each pair wins.") + self._judged(view, axes)
        caption += self._first(most, rows)
        return self._forest(
            f"winrates {view.name}", "win rate", caption, Forest(rates, 0.5, (0, 1), 2)
        )

    def _rated(self, view: JudgeView) -> dict[str, Estimate]:
        """Nothing where some never met the others."""
        if not view.ranking or view.ranking[-1]["component"] > 1:
            return {}
        decide = view.decisions.of_rating
        return {r["model"]: _estimate(r["model"], r, "rating", decide(r)) for r in view.ranking}

    def _ratings(self, view: JudgeView, most: int) -> Chart | None:
        if not (top := list(self._rated(view).values())[:most]):
            return None
        limits = min(990, *(e.low for e in top)), max(1010, *(e.high for e in top))
        caption = self._say("Ratings: the higher, the better.")
        caption += self._judged(view, [view.headline_axis]) + self._first(most, view.ranking)
        if shared := view.ranking[0]["variants"]:
            caption += " " + self._say(
                "They are ranked on {forms} alone.", forms=self._words.labelled(shared)
            )
        return self._forest(
            f"leaderboard {view.name}", "rating", caption, Forest(top, 1000, limits, 0)
        )

    def _mean_scores(self, view: JudgeView) -> dict[str, Estimate]:
        found = {}
        for row in sorted(view.own("mean_scores"), key=lambda row: -row["mean"]):
            if row["axis"] == view.headline_axis:
                lead, doubts = (
                    view.decisions.of_rating(row),
                    view.decisions.beside_scores(row, Cell("")),
                )
                decision = lead if lead.verdict else doubts.decision or Decision()
                found[row["model"]] = _estimate(row["model"], row, "mean", decision)
        return found

    def _scores(self, view: JudgeView, most: int) -> Chart | None:
        means = list(self._mean_scores(view).values())
        caption = self._say("Mean scores, from 1 to 5.") + self._judged(view, [view.headline_axis])
        caption += self._first(most, means)
        return self._forest(
            f"scores {view.name}", "mean score", caption, Forest(means[:most], 3, (1, 5), 2)
        )

    def _accuracy(self, most: int) -> Chart | None:
        rows = [r for r in self._rows("findings") if r["kind"] == "accuracy" and not r["opponent"]]
        rates = [_found(f"{row['model']} · {row['variant']}", row) for row in rows[:most]]
        chance = 1 / max(1, self._rows("staging.settings")[0]["n_categories"])
        caption = self._say("How often the emotion is named right. The dashed line is guessing.")
        return self._forest(
            "accuracy",
            "accuracy",
            caption + self._first(most, rows),
            Forest(rates, chance, (0, 1), 2),
        )

    def _judged(self, view: JudgeView, axes: list[str]) -> str:
        if axes[1:]:
            return " " + self._say("The judge is {judge}.", judge=view.name)
        phrase = "The judge is {judge}, and the criterion is {criterion}."
        return " " + self._say(phrase, judge=view.name, criterion=self._words.criterion(axes[0]))

    def _first(self, most: int, of: Sequence[object]) -> str:
        phrase = "These are the first {most} of {all}."
        return " " + self._say(phrase, most=most, all=len(of)) if of[most:] else ""

    def _on_bars(self, estimates: list[Estimate]) -> str:
        said = (
            "Bars are 95% intervals. Green and red mark what the study has found, and grey is open."
        )
        note = withheld_note(rule for own in estimates for rule in own.withheld)
        return " " + self._words.prose(f"{said} {note}".strip())

    def _forest(self, name: str, measure: str, caption: str, forest: Forest) -> Chart | None:
        if not forest.estimates:
            return None
        labelled = [own._replace(label=self._words.labelled(own.label)) for own in forest.estimates]
        draw = partial(figures.forest, labelled, measure, forest.neutral, forest.limits)
        chart = self._chart(
            name, tuple(own[1:] for own in labelled), caption + self._on_bars(labelled), draw
        )
        return chart._replace(forest=forest._replace(estimates=labelled))

    def _chart(self, name: str, content: object, caption: str, draw: Callable[[], Figure]) -> Chart:
        return Chart(self._files.stem(name, content, caption, draw), caption)
