"""One judge's results, in the order and the orientation in which they are shown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import urlencode

from emo_assets.pipeline.judge.checks import STANDINGS, overall_first
from emo_assets.report.decisions import Decisions
from emo_assets.report.sheet import DISTRUSTED, Cell, Row, estimate
from emo_assets.store.database import Database

# A table's rows, by its name.
Rows = Callable[[str], list[Row]]
Pair = tuple[str, str]
_MOST_PAIRS = 40
_TOP_MODELS = 8


def rows_of(database: Database) -> Rows:
    return cache(lambda table: database.dicts(f"FROM {table}"))


@dataclass
class JudgeView:
    about: Row
    _rows: Rows
    decisions: Decisions

    @property
    def name(self) -> str:
        return self.about["judge"]

    @property
    def scores(self) -> bool:
        return self.about["mode"] == "score"

    @property
    def title(self) -> str:
        kinds = [
            "speech, by transcript" if self.about["via_transcript"] else self.about["modality"]
        ]
        kinds += ["a baseline"] if self.about["is_baseline"] else []
        return f"{self.name} ({', '.join(kinds)})"

    @cached_property
    def trust(self) -> dict[str, Row]:
        """By axis, with the headline axis first."""
        rows = sorted(self.own("judge_trust"), key=lambda r: overall_first(r["axis"]))
        return {row["axis"]: row for row in rows}

    @property
    def counted_as(self) -> str:
        return counted_as(self._rows)

    @property
    def headline_axis(self) -> str:
        return next(iter(self.trust))

    @property
    def standing(self) -> str:
        return self.trust[self.headline_axis]["standing"]

    def marked(self, text: str, axis: str) -> str:
        is_distrusted = self.trust.get(axis, {}).get("standing") == "distrusted"
        return text + DISTRUSTED if is_distrusted else text

    @cached_property
    def ranking(self) -> list[Row]:
        rows = [row for row in self.own("leaderboard") if row["axis"] == self.headline_axis]
        return sorted(rows, key=lambda row: (row["component"], -row["rating"], row["model"]))

    @cached_property
    def all_pairs(self) -> list[Pair]:
        return [(row["model"], row["opponent"]) for row in self.own("intermediate.pairs")]

    @cached_property
    def pairs(self) -> dict[Pair, int]:
        """With their places. Of very many, those among the top models."""
        shown = self.all_pairs
        if len(shown) > _MOST_PAIRS:
            top = {row["model"] for row in self.ranking[:_TOP_MODELS]}
            shown = [pair for pair in shown if set(pair) <= top] or shown[:_MOST_PAIRS]
        return {pair: place for place, pair in enumerate(shown)}

    def win_rate(self, row: Row) -> Cell:
        """Of a pair, whole or in one variant or category, with the link to its dialogues."""
        if row.get("variant") or row.get("category"):
            cell = self.decisions.beside_pair(row, estimate(row, "winrate"))
        else:
            cell = self.decisions.win_rate(row)
        return cell._replace(link=dialogues_link(row))

    def own(self, table: str) -> list[Row]:
        key = self.name, self.about["modality"]
        return [r for r in self._rows(table) if (r["judge"], r.get("modality", "audio")) == key]

    def of_pairs(self, *tables: str) -> list[Row]:
        """Pair by pair, and within a pair table by table."""
        rows = (row for table in tables for row in self.own(table))
        shown = [row for row in rows if (row["model"], row["opponent"]) in self.pairs]
        return sorted(shown, key=lambda row: self.pairs[row["model"], row["opponent"]])


def judge_views(rows: Rows, decisions: Decisions) -> list[JudgeView]:
    """The most trusted first."""
    views = [view for about in rows("judges") if (view := JudgeView(about, rows, decisions)).trust]
    return sorted(views, key=lambda view: (STANDINGS.index(view.standing), view.about["is_people"]))


def counted_as(rows: Rows) -> str:
    """The heading of `n_samples`."""
    clustered_by = rows("staging.settings")[0]["clustered_by"]
    return f"clusters, by {clustered_by}" if clustered_by else "dialogues"


def pair_label(row: Row) -> str:
    return f"{row['model']} vs {row['opponent']}"


def dialogues_link(row: Row) -> str:
    if "opponent_variant" in row:
        sides = {"model": row["variant"], "opponent": row["opponent_variant"], "variant": None}
        row = row | sides | {"subject": row["model"]}
    keys = ("judge", "modality", "subject", "model", "opponent", "axis", "variant", "category")
    return "dialogues.html#" + urlencode({key: row[key] for key in keys if row.get(key)})


def replies_link(model: str, task: str, variant: str | None = None, only: str = "") -> str:
    chosen = {"model": model, "task": task, "variant": variant, "only": only}
    return "replies.html#" + urlencode({key: value for key, value in chosen.items() if value})


def finding_link(finding: Row) -> str | None:
    """The dialogues or the replies that it rests on."""
    if finding["kind"] == "score":
        return replies_link(finding["model"], "respond", finding["variant"])
    if finding["kind"] in ("accuracy", "contrast") and finding["variant"] and not finding["judge"]:
        return replies_link(finding["model"], "classify", finding["variant"])
    if finding["kind"] == "hearing":
        return "sets.html"
    if finding["kind"] == "pair":
        return dialogues_link(finding)
    if finding["kind"] == "contrast" and finding["judge"] and not finding["opponent"]:
        return dialogues_link(finding | {"opponent_variant": finding["baseline"]})
    return None
