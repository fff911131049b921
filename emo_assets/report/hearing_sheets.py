"""The tables on whether a model hears the voice."""

from collections.abc import Iterator
from functools import partial

from emo_assets.report.comparisons import Rows
from emo_assets.report.decisions import Decisions
from emo_assets.report.sheet import Cell, Columns, Row, Sheet, estimate, listing


def asked_for(row: Row) -> str:
    return f"replies, judged by {row['judge']}" if row["judge"] else "naming the tone"


def model_label(rows: Rows, row: Row) -> str:
    [model] = (own for own in rows("models") if own["model"] == row["model"])
    kinds = {"fitted baseline": model["is_fitted"], "by transcript": model["via_transcript"]}
    return row["model"] + "".join(f" ({kind})" for kind, holds in kinds.items() if holds)


def hearing(rows: Rows, decisions: Decisions) -> Iterator[Sheet]:
    def decided(row: Row, value: str, ends: str = "ci", is_whole: bool = True) -> Cell:
        return decisions.hearing(row, estimate(row, value, ends), is_whole)

    who: Columns = {"model": partial(model_label, rows), "variant": "variant"}
    columns: Columns = {
        **who,
        "task": asked_for,
        "sets": "n_sets",
        "hearing": partial(decided, value="hearing"),
        "names its tone": "voice_accuracy",
    }
    note = (
        "A model that only reads the words has 0, and "
        "one that always follows the tone has 1. Brackets hold 95% intervals."
    )
    yield Sheet("Hearing", "hearing", *listing(rows("hearing"), columns), note, True)

    columns = {
        **who,
        "minus": lambda row: row["baseline"] + (" (transcript)" if row["is_transcript"] else ""),
        "task": asked_for,
        "sets": "n_sets",
        "gain": partial(decided, value="gain"),
    }
    title, note = "Hearing under one variant minus another", "They are paired by set."
    yield Sheet(title, "hearing_gains", *listing(rows("hearing_gains"), columns), note, True)

    part = partial(decided, is_whole=False)
    columns = {
        **who,
        "conflicts": "n_conflicts",
        "follows the voice": partial(part, value="follows_voice", ends="voice_ci"),
        "follows the words": partial(part, value="follows_words", ends="words_ci"),
        "neither": "follows_neither",
    }
    note = "Of the clips whose words are not neutral and differ from the tone."
    yield Sheet(
        "Voice or words", "voice_or_words", *listing(rows("voice_or_words"), columns), note, True
    )

    columns = {
        "whose speech": "model",
        "variant": "variant",
        "task": "task",
        "sets": "n_sets",
        "accuracy": "accuracy",
        "chance": "chance",
        "separable": lambda row: "too few" if row["is_separable"] is None else row["is_separable"],
        "by": lambda row: [name.replace("_", " ") for name in row["separated_by"] or []],
    }
    note = (
        "Accuracy is that of five acoustic measures, fitted on the other sets. A model's replies "
        "differ in their words too, and those may be what changes its speech."
    )
    title = "Can the tones be told apart"
    yield Sheet(title, "tone_checks", *listing(rows("tone_checks"), columns), note)

    columns = {"judge": "judge", "controls": "n_units", "rate": "rate", "standing": "standing"}
    note = (
        "How often a judge prefers a reply that names the tone which it is told. It needs 0.70, "
        "and one that ignores the tone has 0.50."
    )
    yield Sheet("Judges of tone", "tone_judges", *listing(rows("tone_judges"), columns), note, True)
