"""The tables that findings are made from, and what they say of each name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

import pandas as pd

from emo_assets.pipeline.judge.checks import overall_first
from emo_assets.stats.contrasts import Variants
from emo_assets.stats.outcomes import Outcomes
from emo_assets.study.entries import LABELLING_PEOPLE

Row = dict[str, Any]
PAIR = ("judge", "modality", "model", "opponent")
AXIS = ("judge", "modality", "axis")


def key_of(row: Row, names: Iterable[str]) -> tuple[Any, ...]:
    return tuple(row[name] for name in names)


def grouped(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key_of(row, names)].append(row)
    return groups


class Evidence:
    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self.frames = frames
        self.rows = cache(self._rows)
        self._index = cache(lambda table, names: grouped(self.rows(table), *names))

    def _rows(self, table: str) -> list[Row]:
        frame = self.frames[table]
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    def like(self, table: str, row: Row, *names: str) -> list[Row]:
        """The table's rows that equal `row` in these columns."""
        return self._index(table, names).get(key_of(row, names), [])

    def one(self, table: str, row: Row, *names: str) -> Row:
        """The first of them, or an empty row."""
        return next(iter(self.like(table, row, *names)), {})

    @cached_property
    def settings(self) -> Row:
        return self.rows("settings")[0]

    @cached_property
    def variants(self) -> Variants:
        return Variants(self.frames["variants"], self.frames["unequal_variants"])

    @cached_property
    def judged_outcomes(self) -> dict[tuple[str, ...], Outcomes]:
        """By judge, modality, axis, subject, model and opponent, where a judge gave a score."""
        keys = [*AXIS, "subject", "model", "opponent"]
        groups = Outcomes.by_group(self.frames["outcomes"], keys)
        return {key: outcomes for key, outcomes in groups if outcomes.has_answers}

    def outcomes(self, row: Row, model: str, opponent: str, subject: str = "") -> Outcomes | None:
        """Under the row's judge and axis, for `model`."""
        key = (*key_of(row, AXIS), subject, min(model, opponent), max(model, opponent))
        found = self.judged_outcomes.get(key)
        return found.flipped() if found and model > opponent else found

    def shown_pairs(self) -> Iterator[tuple[Row, Outcomes]]:
        """Each pair of models on each axis, in the orientation that is shown."""
        for pair in self.rows("pairs"):
            for trust in self.like("trust", pair, "judge", "modality"):
                about = {name: pair[name] for name in PAIR} | {"axis": trust["axis"]}
                if outcomes := self.outcomes(about, pair["model"], pair["opponent"]):
                    yield about, outcomes

    def votes(self, row: Row) -> pd.DataFrame:
        """Of the row's judge, axis and pair. Scores are for the alphabetically first model."""
        key = (*key_of(row, AXIS), *sorted(key_of(row, ("model", "opponent"))))
        return self.frames["votes"].iloc[self._vote_places.get(key, [])]

    @cached_property
    def _vote_places(self) -> Mapping[Any, Any]:
        return self.frames["votes"].groupby([*AXIS, "model", "opponent"]).indices

    def checked_votes(self, row: Row) -> tuple[int, int]:
        """Of all the votes of the row's judge on its axis: those by checked raters, and all."""
        n_checked, n_votes = self._vote_counts.loc[key_of(row, AXIS)]
        return int(n_checked), int(n_votes)

    @cached_property
    def _vote_counts(self) -> pd.DataFrame:
        return self.frames["votes"].groupby(list(AXIS))["is_checked"].agg(["sum", "size"])

    def raters_behind(self, row: Row) -> list[Row]:
        """Of people's scores or labels. Empty for anything else."""
        names = filter(None, (row["model"], row.get("opponent")))
        if any(self.one("models", {"model": name}, "model").get("is_people") for name in names):
            found = self.like("raters", {"judge": LABELLING_PEOPLE}, "judge")
            modality = self.family(row["variant"])["modality"]
            found = [rater for rater in found if rater["modality"] == modality]
        elif row.get("judge") and self.scores(row):
            found = self.like("raters", row, "judge", "modality")
        else:
            return []
        return [rater for rater in found if not rater["is_excluded"]]

    def scores(self, row: Row) -> bool:
        return self.one("judges", row, "judge", "modality").get("mode") == "score"

    def is_people(self, row: Row) -> bool:
        return self.one("judges", row, "judge", "modality")["is_people"]

    def is_shown(self, row: Row) -> bool:
        """Whether a row of a pair is in the orientation that is shown."""
        return bool(self.like("pairs", row, *PAIR))

    def headline_axis(self, row: Row) -> str:
        axes = (own["axis"] for own in self.like("trust", row, "judge", "modality"))
        return min(axes, key=overall_first)

    def is_on_headline_axis(self, row: Row) -> bool:
        if not row.get("judge") or row.get("is_on_hearing"):
            return True
        return row["axis"] == self.headline_axis(row)

    def trust(self, row: Row) -> Row:
        if row.get("is_on_hearing"):
            return self.one("tone_judges", row, "judge", "modality")
        return self.like("trust", row, *AXIS)[0]

    def tone_check(self, task: str, variant: str) -> Row:
        """Of its stimuli; for a transcript, of the speech that it was made from."""
        own = self.family(variant)
        while own["modality"] != "audio" and own["baseline"]:
            own = self.variants.rows[own["baseline"]]
        about = {"model": "(stimuli)", "task": task, "variant": own.get("family", variant)}
        return self.one("tone_checks", about, *about)

    def family(self, name: str) -> Row:
        """A variant's row, or for a crossed one that of its first tone."""
        return self.variants.rows.get(name) or self.variants.rows[f"{name}-1"]

    def is_fitted(self, model: str) -> bool:
        return bool(self.one("models", {"model": model}, "model").get("is_fitted"))

    def model(self, name: str) -> str:
        is_baseline = self.one("models", {"model": name}, "model").get("is_baseline")
        if self.is_fitted(name):
            return f"{name} (a baseline, fitted on the other clips)"
        return f"{name} (a baseline)" if is_baseline else name

    def judge(self, row: Row) -> str:
        [judge] = self.like("judges", row, "judge", "modality")
        about = ["a baseline"] if judge["is_baseline"] else []
        if judge["modality"] == "audio":
            about.append("from a transcript" if judge["via_transcript"] else "listening")
        return f"{judge['judge']} ({', '.join(about)})" if about else judge["judge"]

    def judged(self, row: Row) -> str:
        return f"{'Scored' if self.scores(row) else 'Judged'} by {self.judge(row)} on {row['axis']}"
