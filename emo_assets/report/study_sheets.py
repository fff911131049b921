"""The tables that set judges side by side, and those that need no judge."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

from emo_assets.pipeline.judge.checks import overall_first
from emo_assets.report.comparisons import JudgeView, Rows, counted_as, pair_label, replies_link
from emo_assets.report.decisions import Decisions
from emo_assets.report.judge_sheets import RATER_COLUMNS
from emo_assets.report.sheet import Cell, Columns, Row, Sheet, estimate, listing, number, pivot
from emo_assets.study.entries import LABELLING_PEOPLE


def side_by_side(views: Sequence[JudgeView], rows: Rows) -> Iterator[Sheet]:
    if len({view.about["modality"] for view in views if not view.scores}) > 1:
        yield from _text_beside_audio(views)
    effects: list[Row] = [
        row | {"column": view.title, "cell": view.decisions.contrast(row)}
        for view in views
        for row in view.own("input_effects")
        if row["opponent"] is None or (row["model"], row["opponent"]) in _shown(views)
    ]
    effects.sort(key=lambda row: overall_first(row["axis"]))
    labels: Columns = {
        "criterion": "axis",
        "pair": lambda row: pair_label(row | {"opponent": row["opponent"] or "itself"}),
        "difference": lambda row: f"{row['variant']} minus {row['baseline']}",
    }

    note = (
        "How a model's win rate changes when it hears the dialogue and does not read it. Matching "
        "needs a gain under an audio judge and a loss under a text judge, for the same pair."
    )
    grid = pivot(effects, labels, lambda row: row["column"], lambda row: row["cell"])
    yield Sheet("The effect of speech input, by judge", "input_effects", *grid, note, True)

    named = {(view.name, view.about["modality"]): view for view in views}

    def judges(row: Row) -> str:
        keys = (row["judge"], row["modality"]), (row["other_judge"], row["other_modality"])
        return " and ".join(named[key].marked(key[0], row["axis"]) for key in keys)

    columns: Columns = {
        "judges": judges,
        "criterion": "axis",
        "comparisons": "n_units",
        "agreement": "agreement",
        "kappa": partial(estimate, value="kappa", ends="kappa"),
        "rank correlation": lambda row: row["rank_correlation"] if row["n_models"] > 2 else None,
    }
    once = (
        row
        for row in rows("judge_agreement")
        if (row["judge"], row["modality"]) < (row["other_judge"], row["other_modality"])
    )
    note = "Kappa is agreement beyond chance, which is taken within each pair."
    yield Sheet("Agreement between judges", "judge_agreement", *listing(once, columns), note)


def _shown(views: Sequence[JudgeView]) -> list[tuple[str, str]]:
    """Each pair once, as the first judge that has it shows it."""
    shown: dict[frozenset[str], tuple[str, str]] = {}
    for pair in (pair for view in views for pair in view.pairs):
        shown.setdefault(frozenset(pair), pair)
    return list(shown.values())


def _text_beside_audio(views: Sequence[JudgeView]) -> Iterator[Sheet]:
    places = {pair: place for place, pair in enumerate(_shown(views))}
    note = "Win rates with 95% intervals. A cell is empty where that judge did not see the pair."

    def sheet(title: str, table: str, labels: Columns, is_by_axis: bool) -> Sheet:
        rates: list[Row] = []
        for view in sorted(views, key=lambda view: view.about["modality"] != "text"):
            column = view.title if is_by_axis else f"{view.title}, {view.headline_axis}"
            for row in view.own(table):
                is_wanted = is_by_axis or row["axis"] == view.headline_axis
                if is_wanted and (row["model"], row["opponent"]) in places:
                    rates.append(row | {"column": column, "cell": view.win_rate(row)})
        order = list(dict.fromkeys(row["column"] for row in rates))
        rates.sort(key=lambda r: (places[r["model"], r["opponent"]], overall_first(r["axis"])))
        grid = pivot(
            rates, {"pair": pair_label, **labels}, itemgetter("column"), itemgetter("cell"), order
        )
        return Sheet(title, table, *grid, note, True)

    yield sheet("Text beside audio, by criterion", "winrate_overall", {"criterion": "axis"}, True)
    yield sheet("Text beside audio", "winrate_by_variant", {"variant": "variant"}, False)


def classification(rows: Rows, decisions: Decisions) -> Iterator[Sheet]:
    baselines = {row["model"] for row in rows("models") if row["is_baseline"]}

    def model(row: Row) -> str:
        return row["model"] + (" (baseline)" if row["model"] in baselines else "")

    def part(row: Row, value: str = "accuracy", ends: str = "ci") -> Cell:
        return decisions.accuracy(row, estimate(row, value, ends))

    def dialogues(row: Row) -> Cell:
        is_whole = row["n"] == row["n_planned"]
        return Cell(
            str(row["n"]) if is_whole else f"{row['n']} of {row['n_planned']}", is_number=True
        )

    def unparsed(row: Row) -> Cell:
        link = replies_link(row["model"], "classify", row["variant"], "unparsed")
        return Cell(str(row["n_unparsed"]), link=link if row["n_unparsed"] else "", is_number=True)

    def bounds(row: Row) -> str | None:
        low, high = row["if_missing_wrong"], row["if_missing_right"]
        return f"{number(low)} to {number(high)}" if low < high else None

    columns: Columns = {
        "model": model,
        "variant": "variant",
        "dialogues": dialogues,
        "unparsed": unparsed,
        "accuracy": lambda row: decisions.accuracy(row, estimate(row, "accuracy"), is_whole=True),
        "with the missing": bounds,
        "clean accuracy": partial(part, value="clean_accuracy", ends="clean_ci"),
    }
    note = (
        "Any gold label is right. An unparsed reply names no single category, and is wrong. Clean "
        "accuracy leaves out the dialogues that hold their own label word. Brackets hold 95% "
        "intervals. Accuracy is tested against always naming the largest category."
    )
    yield Sheet("Accuracy", "accuracy", *listing(rows("accuracy"), columns), note, True)

    columns = {"model": model, "variant": "variant", "dialogues": dialogues}
    for heading, name in (("UAR", "uar"), ("weighted F1", "weighted_f1"), ("macro F1", "macro_f1")):
        columns = {**columns, heading: partial(part, value=name, ends=f"{name}_ci")}
    note = (
        "UAR is the unweighted average recall. Each is a mean over the true categories, and is "
        "empty while one has no answer. An unparsed reply is wrong. Brackets hold 95% intervals."
    )
    yield Sheet("UAR and F1", "accuracy", *listing(rows("accuracy"), columns), note, True)

    def variant(row: Row) -> str:
        return row["variant"]

    labels: Columns = {"model": model, "category": "category"}
    grid = pivot(rows("category_recall"), labels, variant, partial(part, value="recall"))
    yield Sheet("Recall by category", "category_recall", *grid)
    labels = {"model": model, "group": lambda row: f"{row['attribute']}: {row['value']}"}
    grid = pivot(rows("accuracy_by_group"), labels, variant, part)
    yield Sheet("Accuracy by group", "accuracy_by_group", *grid)
    labels = {"model": model, "variant": "variant", "true": "true_category"}
    order = sorted({row["true_category"] for row in rows("confusion")})
    grid = pivot(
        rows("confusion"), labels, lambda r: r["predicted_category"], lambda r: r["n"], order
    )
    yield Sheet("Confusion counts", "confusion", *grid, "Columns are the categories named.")
    columns = {
        "model": model,
        "variants": lambda row: f"{row['variant']} minus {row['baseline']}",
        counted_as(rows): "n_samples",
        "difference": decisions.contrast,
    }
    contrasts = (row for row in rows("variant_contrasts") if row["measure"] == "accuracy")
    title = "Accuracy under one variant minus another"
    yield Sheet(title, "variant_contrasts", *listing(contrasts, columns))
    labellers = (row for row in rows("raters") if row["judge"] == LABELLING_PEOPLE)
    yield Sheet("Raters who labelled", "", *listing(labellers, RATER_COLUMNS))


def upkeep(rows: Rows) -> Iterator[Sheet]:
    def sheet(title: str, table: str, names: str, note: str = "", is_open: bool = False) -> Sheet:
        columns = {name.removeprefix("n_").replace("_", " "): name for name in names.split()}
        shown = (row for row in rows(table) if row.get("stage", "outputs") == "outputs")
        return Sheet(title, table, *listing(shown, columns), note, is_open)

    names = "model task variant n_planned n_ok n_pending n_failed n_no_audio n_unsupported"
    yield sheet("Replies planned and given", "coverage", names)
    names = "model variant n median_characters median_seconds n_truncated"
    yield sheet("Reply length", "response_length", names, is_open=True)
    names = "model task variant baseline n share_changed ci_low ci_high"
    note = "A model that samples also changes its answers by chance."
    yield sheet("Answers that change with the variant", "variant_changes", names, note)
    names = "model n median_character_error_rate n_mostly_silent n_clipped n_stops_early n_runs_on"
    note = "The error rate is of Whisper's transcript, and includes Whisper's own errors."
    yield sheet("Is the speech intelligible?", "intelligibility", names, note)
    names = "measure judge model variant opponent axis n_repeats mean sd lowest highest"
    note = "same_reply is the share of replies that equal repeat 1."
    yield sheet("Spread between repeats", "repeat_spread", names, note)
    yield sheet(
        "Price and time of one answer", "reply_costs", "model task n median_seconds usd_per_answer"
    )
    streamed = (
        row for row in rows("reply_costs") if row["n_streamed"] and row["task"] == "respond"
    )
    delays = {"median": "first_audio_median", "90th percentile": "first_audio_p90"}
    grid = listing(streamed, {"model": "model", "n": "n_streamed", **delays})
    note = "They include the network, and the upload of the stimulus."
    yield Sheet("Seconds to the first sound", "reply_costs", *grid, note, True)
    tokens = "text_tokens_in text_tokens_out audio_tokens_in audio_tokens_out"
    yield sheet("Calls and cost", "cost", f"owner task n_calls n_lost {tokens} usd")
