"""The win rates of one judge, arranged for reading."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from emo_assets.db.results import Results
from emo_assets.records import HUMAN

Row = dict[str, Any]
Pair = tuple[str, str]


@dataclass
class JudgeView:
    name: str
    modality: str
    description: str
    via_transcript: bool
    # Each pair once, with the anchor second or else the winner first.
    pairs: list[Pair] = field(default_factory=list)
    axes: list[str] = field(default_factory=list)
    # By pair, then by breakdown ("" for overall), then by axis.
    by_variant: dict[Pair, dict[str, dict[str, Row]]] = field(default_factory=dict)
    by_category: dict[Pair, dict[str, dict[str, Row]]] = field(default_factory=dict)
    trust: dict[str, Row] = field(default_factory=dict)

    @property
    def headline_axis(self) -> str:
        return self.axes[0]

    @property
    def title(self) -> str:
        return f"{self.name} ({'speech, by transcript' if self.via_transcript else self.modality})"

    def overall(self, pair: Pair) -> dict[str, Row]:
        return self.by_variant[pair][""]

    def owns(self, row: Row) -> bool:
        """Whether a row of a pair table is this judge's, in the orientation that is shown."""
        is_own = (row["judge"], row.get("modality", self.modality)) == (self.name, self.modality)
        return is_own and (row["model"], row["opponent"]) in self.by_variant


def verdict_of(row: Row, neutral: float = 0.5) -> str:
    if row["ci_low"] > neutral:
        return "better"
    return "worse" if row["ci_high"] < neutral else "cannot tell"


def dialogues_link(row: Row) -> str:
    if "opponent_variant" in row:
        sides = {"model": row["variant"], "opponent": row["opponent_variant"], "variant": None}
        row = row | sides | {"subject": row["model"]}
    keys = ("judge", "modality", "subject", "model", "opponent", "axis", "variant", "category")
    return "dialogues.html#" + urlencode({key: row[key] for key in keys if row.get(key)})


def judge_views(results: Results) -> list[JudgeView]:
    views = {
        (judge, modality): JudgeView(judge, modality, *about)
        for judge, modality, *about in results.query("FROM judges").rows
    }
    for row in results.dicts("FROM judge_trust"):
        views[row["judge"], row["modality"]].trust[row["axis"]] = row
    overall = defaultdict(list)
    for row in results.dicts(
        "FROM winrate_overall ORDER BY axis <> 'overall', axis, model, opponent"
    ):
        overall[row["judge"], row["modality"]].append(row)
    for key, rows in overall.items():
        _arrange(views[key], rows)
    for breakdown in ("variant", "category"):
        for row in results.dicts(f"FROM winrate_by_{breakdown}"):
            view = views[row["judge"], row["modality"]]
            if view.owns(row):
                table = getattr(view, f"by_{breakdown}").setdefault(
                    (row["model"], row["opponent"]), {}
                )
                table.setdefault(row[breakdown], {})[row["axis"]] = row
    return [view for view in views.values() if view.pairs]


def _arrange(view: JudgeView, rows: list[Row]) -> None:
    view.axes = list(dict.fromkeys(row["axis"] for row in rows))
    rate: dict[Pair, float] = {}
    for row in rows:
        rate.setdefault((row["model"], row["opponent"]), row["winrate"])
    opponents = Counter(model for model, _ in rate)

    def standing(model: str, other: str) -> tuple[bool, int, float, str]:
        return model == HUMAN, opponents[model], rate[other, model], model

    shown = [(a, b) for a, b in rate if standing(a, b) < standing(b, a)]
    view.pairs = sorted(shown, key=lambda pair: (pair[1], -rate[pair], pair[0]))
    view.by_variant = {pair: {"": {}} for pair in view.pairs}
    for row in filter(view.owns, rows):
        view.overall((row["model"], row["opponent"]))[row["axis"]] = row
