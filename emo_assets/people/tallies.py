"""The standing votes, in the shape of the results that models give for the same job."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from emo_assets.calls.state import OK
from emo_assets.people.ballots import LABEL
from emo_assets.people.votes import standing_votes
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.judge.raters import excluded_raters
from emo_assets.pipeline.judge.rulings import Verdict
from emo_assets.pipeline.judge.scores import Score
from emo_assets.pipeline.stage import Row
from emo_assets.study.entries import PEOPLE, SCORING_PEOPLE
from emo_assets.study.schema import Study


def vote_verdicts(grid: Grid) -> Iterator[Verdict]:
    for record, _, (first, second) in standing_votes(grid, task="compare").values():
        modality, choices = record["modality"], record["choices"]
        about = PEOPLE[modality], modality, grid.dialogues[record["sample_id"]], record["variant"]
        who: dict[str, Any] = {name: record.get(name) for name in ("rater", "control", "expected")}
        yield Verdict(*about, first, second, tuple(choices), OK, choices, **who)


def vote_scores(grid: Grid) -> Iterator[Score]:
    for record, _, sides in standing_votes(grid, task="score").values():
        modality, choices = record["modality"], record["choices"]
        place = grid.dialogues[record["sample_id"]], record["variant"]
        who: dict[str, Any] = {name: record.get(name) for name in ("rater", "control")}
        for side in sides:
            judge = SCORING_PEOPLE[modality]
            yield Score(judge, modality, *place, side, tuple(choices), choices=choices, **who)


def labellers_name(study: Study) -> str:
    return "people (raters)" if "people" in study.models else "people"


def label_votes(grid: Grid) -> Iterator[Row]:
    """For the table `raters`."""
    for record, *_ in standing_votes(grid, task="label").values():
        answer = record["choices"][LABEL]
        row = {"modality": record["modality"], "rater": record["rater"], "answer": answer}
        yield row | {"is_passed": answer == record["expected"] if record.get("control") else None}


def people_outputs(grid: Grid) -> Iterator[Row]:
    """All raters are one model. Those who labelled the same stimulus are its repeats."""
    votes = standing_votes(grid, task="label")
    excluded = excluded_raters(grid.store, grid.study) if votes else []
    counts: Counter[str] = Counter()
    for (rater, key), (record, *_) in sorted(votes.items()):
        if rater not in excluded and not record.get("control"):
            counts[key] += 1
            row = {"model": labellers_name(grid.study), "task": "classify", "status": "ok"}
            row |= {name: record[name] for name in ("sample_id", "variant")}
            row |= dict.fromkeys(("text", "label"), record["choices"][LABEL])
            yield row | {"repeat": counts[key], "is_truncated": False}
