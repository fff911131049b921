"""People's stored votes, and which of them stand."""

import time
from itertools import permutations
from typing import NamedTuple

from emo_assets.people.ballots import Showing, label_ballot, pair_ballot, score_ballots
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.comparisons import Side
from emo_assets.records import Dialogue


def task_of(record: Showing) -> str:
    return record.get("task", "compare")


class Vote(NamedTuple):
    """A stored vote on something that is still part of the study."""

    record: Showing
    # Of its ballot today, whatever the models were called when it was cast.
    key: str
    # Of a pair, in the order shown. Of a score, every model that gave that reply.
    sides: tuple[Side, ...] = ()

    def choices_as_in(self, entry: Showing) -> dict[str, str]:
        """For the order of `entry`, which is on the same replies and has today's names."""
        if task_of(self.record) != "compare":
            is_same_order = True
        elif self.record.get("control"):
            is_same_order = self.record["expected"] == entry["expected"]
        else:
            is_same_order = self.sides[0].model == entry["models"][0]
        other = {} if is_same_order else {"1": "2", "2": "1"}
        return {axis: other.get(choice, choice) for axis, choice in self.record["choices"].items()}


def counted(grid: Grid, record: Showing) -> Vote | None:
    """None if what the rater saw is no longer part of the study."""
    task, key, variant = task_of(record), record["key"], record["variant"]
    dialogue = grid.dialogues.get(record["sample_id"])
    if not dialogue or ("classify" if task == "label" else "respond") not in grid.study.tasks:
        return None
    if record.get("control"):
        # It tells of the rater, whatever became of the replies.
        return Vote(record, key, tuple(map(Side, record.get("models", ["(check)"]))))
    if task == "label":
        labelled = label_ballot(grid, dialogue, variant)
        return Vote(record, key) if labelled and labelled.key == key else None
    if task == "score":
        scored = score_ballots(grid, record["modality"], dialogue, variant)
        return next((Vote(record, key, own.sides) for own in scored if own.key == key), None)
    return _on_a_pair(grid, record, dialogue)


def _on_a_pair(grid: Grid, record: Showing, dialogue: Dialogue) -> Vote | None:
    """A model may have been renamed, so each pair's replies are tried under that day's names."""
    (first, second), modality = record["models"], record["modality"]
    pairs = permutations(grid.study.candidates(modality), 2)
    for pair in sorted(pairs, key=lambda pair: (pair[0] != first) + (pair[1] != second)):
        ballot = pair_ballot(grid, modality, dialogue, record["variant"], pair)
        if ballot and ballot.key_under([first, second]) == record["key"]:
            return Vote(record, ballot.key, ballot.sides)
    return None


def standing_votes(
    grid: Grid, rater: str | None = None, task: str | None = None
) -> dict[tuple[str, str], Vote]:
    """By rater and ballot, the latest. One without choices has withdrawn those before it."""
    latest = {}
    for record in sorted(grid.store.votes.values(), key=lambda record: record["at"]):
        is_wanted = rater in (None, record["rater"]) and task in (None, task_of(record))
        if is_wanted and (vote := counted(grid, record)):
            latest[record["rater"], vote.key] = vote
    return {place: vote for place, vote in latest.items() if vote.record["choices"]}


def store_vote(grid: Grid, fields: Showing, replaced: Vote | None) -> None:
    """It stands in place of `replaced`, even if the clock has been set back since."""
    at = max(time.time(), replaced.record["at"] + 1e-6 if replaced else 0)
    grid.store.add("vote", **{**fields, "at": at})
