"""The tables of one judge: one orientation, with the axes as columns."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from emo_assets.pipeline.judge.checks import CHECKS
from emo_assets.records import HUMAN
from emo_assets.report.comparisons import JudgeView, dialogues_link, pair_label, replies_link
from emo_assets.report.sheet import (
    Cell,
    Columns,
    Grid,
    Row,
    Sheet,
    cells_of,
    estimate,
    listing,
    number,
    pivot,
)

_PAIR: dict[str, str | Callable[[Row], Any]] = {"pair": pair_label}
_RATES = "The first one's mean score: 1 a win, 0.5 a tie, 0 a loss. Brackets hold 95% intervals."
_PARTS = {"said": "what it said", "sounded": "how it sounded"}
RATER_COLUMNS: Columns = {
    "rater": "alias",
    "votes": "n_votes",
    "attention checks passed": lambda row: (
        f"{row['n_checks_passed']} of {row['n_checks']}" if row["n_checks"] else None
    ),
    "first reply's score": partial(estimate, value="first_rate", ends="first_rate"),
    "checked": "is_checked",
    "fault": "fault",
    "left out": lambda row: "yes" if row["is_excluded"] else None,
}


def _by_axis(
    view: JudgeView, rows: Iterable[Row], labels: Columns, cell: Callable[[Row], Any]
) -> Grid:
    order = [view.marked(axis, axis) for axis in view.trust]
    return pivot(rows, labels, lambda row: view.marked(row["axis"], row["axis"]), cell, order)


def _sheet(
    view: JudgeView, title: str, source: str, grid: Grid, note: str = "", is_open: bool = False
) -> Sheet:
    return Sheet(title, source, *grid, note, is_open, f"judged by {view.title}")


def _broken_down(
    view: JudgeView, rows: list[Row], labels: Columns, cell: Callable[..., Any]
) -> Grid:
    """The count is the most on any axis."""

    def label(row: Row) -> tuple[Cell, ...]:
        return tuple(cells_of(row, labels))

    sizes: dict[tuple[Cell, ...], int] = {}
    for row in rows:
        sizes[label(row)] = max(sizes.get(label(row), 0), row["n_samples"])
    return _by_axis(view, rows, {**labels, view.counted_as: lambda row: sizes[label(row)]}, cell)


def _stopped(rows: Iterable[Row], label: Callable[[Row], str]) -> str:
    names = "; ".join(sorted({label(row) for row in rows if row["stopped_early"]}))
    return names and f" Stopped early, so on fewer dialogues and with wider intervals: {names}."


def rate_sheets(view: JudgeView) -> Iterator[Sheet]:
    sheet, note = partial(_sheet, view), _RATES
    if len(view.pairs) < len(view.all_pairs):
        note += f" Of {len(view.all_pairs):,} pairs, these are the ones among the top models."
    note += _stopped(view.of_pairs("winrate_overall"), pair_label)
    if len(view.ranking) > 2:
        yield _leaderboard(view)
    yield _corrected(view)
    has_variants = len({row["variant"] for row in view.own("winrate_by_variant")}) > 1
    rows = view.of_pairs("winrate_overall", *(["winrate_by_variant"] if has_variants else []))
    variant = {"variant": lambda row: row.get("variant", "all")} if has_variants else {}
    grid = _broken_down(view, rows, _PAIR | variant, view.win_rate)
    yield sheet(
        "Win rates", "winrate_by_variant" if has_variants else "winrate_overall", grid, note, True
    )

    rows = [r for r in view.own("winrate_between_variants") if r["variant"] < r["opponent_variant"]]
    sides: Columns = {
        "model": "model",
        "variants": lambda r: f"{r['variant']} vs {r['opponent_variant']}",
    }

    def against_itself(row: Row) -> Cell:
        return view.decisions.between_variants(row)._replace(link=dialogues_link(row))

    grid = _broken_down(view, rows, sides, against_itself)
    about = f"A model's reply under one variant against its own under another. {_RATES}"
    about += _stopped(rows, lambda r: f"{r['model']}, {r['variant']} vs {r['opponent_variant']}")
    yield sheet("Variant against variant", "winrate_between_variants", grid, about, True)

    rows = view.of_pairs("winrate_by_category")
    grid = _broken_down(view, rows, {**_PAIR, "category": "category"}, view.win_rate)
    yield sheet("Win rates by category", "winrate_by_category", grid, note)

    group = {"group": lambda row: f"{row['attribute']}: {row['value']}"}

    def unlinked(row: Row) -> Cell:
        return view.decisions.beside_pair(row, estimate(row, "winrate"))

    grid = _broken_down(view, view.of_pairs("winrate_by_group"), _PAIR | group, unlinked)
    yield sheet("Win rates by group", "winrate_by_group", grid, note)
    yield from _differences(view)
    yield from _sensitivity(view)


def score_sheets(view: JudgeView) -> Iterator[Sheet]:
    def mean(row: Row) -> Cell:
        link = replies_link(row["model"], "respond", row.get("variant"))
        return view.decisions.beside_scores(row, estimate(row, "mean"))._replace(link=link)

    rows = sorted(
        view.own("mean_scores"), key=lambda row: (row["axis"] != view.headline_axis, -row["mean"])
    )
    note = "From 1 to 5. Brackets hold 95% intervals."
    if len({row["variants"] for row in rows if row["model"] != HUMAN}) > 1:
        note += " The models took different variants, so compare them in the paired differences."
    yield _sheet(
        view,
        "Mean scores",
        "mean_scores",
        _broken_down(view, rows, {"model": "model"}, mean),
        note,
        True,
    )
    places = list(dict.fromkeys(row["model"] for row in rows))
    pairs = [
        r
        for r in view.own("score_differences")
        if places.index(r["model"]) < places.index(r["opponent"])
    ]
    labels: Columns = {"difference": lambda row: f"{row['model']} minus {row['opponent']}"}
    grid = _broken_down(view, pairs, labels, view.decisions.score_difference)
    note = "Paired by dialogue. The intervals are not adjusted."
    yield _sheet(view, "Differences in score", "score_differences", grid, note, True)
    by_variant = view.own("mean_scores_by_variant")
    if len({row["variant"] for row in by_variant}) > 1:
        grid = _broken_down(view, by_variant, {"model": "model", "variant": "variant"}, mean)
        yield _sheet(view, "Mean scores by variant", "mean_scores_by_variant", grid)


def _leaderboard(view: JudgeView) -> Sheet:
    places = {row["model"]: place for place, row in enumerate(view.ranking)}
    rows = sorted(view.own("leaderboard"), key=lambda row: places.get(row["model"], len(places)))

    def rating(row: Row) -> Cell:
        return estimate(row, "rating", digits=0)._replace(decision=view.decisions.of_rating(row))

    labels: Columns = {"model": "model"}
    if len({row["component"] for row in view.ranking}) > 1:
        groups = {row["model"]: row["component"] for row in view.ranking}
        labels = {"group": lambda row: groups.get(row["model"]), **labels}
    grid = _by_axis(view, rows, labels, rating)
    warnings = dict.fromkeys(f"Caution: {row['warning']}." for row in rows if row["warning"])
    shared = dict.fromkeys(f"Ranked on {row['variants']} alone." for row in rows if row["variants"])
    pin = rows[0]["pinned_to"]
    about = ["Bradley-Terry ratings, with 95% intervals."]
    about.append(
        f"Each is from its matches with {pin}, who is at 1000." if pin else "1000 is the mean."
    )
    about += ["Ratings of different groups cannot be compared."] if "group" in labels else []
    return _sheet(
        view, "Leaderboard", "leaderboard", grid, " ".join([*about, *shared, *warnings]), True
    )


def _corrected(view: JudgeView) -> Sheet:
    agreement = {(r["other_judge"], r["axis"]): r for r in view.own("judge_agreement")}

    def corrected(row: Row) -> Cell:
        if row["winrate"] is not None:
            return view.decisions.win_rate(row)
        if row["warning"]:
            return Cell(f"none: {row['warning']}")
        return Cell(f"needs votes on {row['n_more_needed']} more")

    def people(row: Row) -> float | None:
        return None if row["winrate"] is None and row["warning"] else row["people_winrate"]

    def agrees(row: Row) -> Cell:
        own = agreement.get((row["people"], row["axis"]))
        if not own or own["agreement"] is None:
            return Cell("")
        kappa = "" if own["kappa"] is None else f"kappa {number(own['kappa'])}"
        return Cell(number(own["agreement"]), kappa, is_number=True)

    rows = sorted(
        view.of_pairs("winrate_corrected"),
        key=lambda r: (r["axis"] != view.headline_axis, r["axis"]),
    )
    several = len({row["people"] for row in rows}) > 1
    columns: Columns = {
        **_PAIR,
        "criterion": "axis",
        "votes of": lambda row: row["people"] if several else None,
        "voted on": lambda row: f"{row['n_people']} of {row['n_samples']}",
        view.marked("judge", view.headline_axis): "judge_winrate",
        "raters": lambda row: row["n_raters"] or None,
        "people": people,
        "corrected": corrected,
        "agreement": agrees,
    }
    note = (
        "The corrected rate estimates what people would have said of all the dialogues. Agreement "
        "is how often judge and people chose the same side, over all pairs. Here each dialogue "
        "counts once, so a rate may differ from the win rate, which counts each variant."
    )
    title = "The judge, people, and the corrected rate"
    return _sheet(view, title, "winrate_corrected", listing(rows, columns), note, True)


def _differences(view: JudgeView) -> Iterator[Sheet]:
    rows = view.of_pairs("variant_contrasts")
    labels = _PAIR | {"difference": lambda row: f"{row['variant']} minus {row['baseline']}"}
    grid = _by_axis(view, rows, labels, view.decisions.contrast)
    note = "Paired by dialogue. The intervals are not adjusted."
    yield _sheet(view, "Win rate under one variant minus another", "variant_contrasts", grid, note)

    rows = [row for row in view.of_pairs("content_vs_voice") if row["part"] in _PARTS]
    labels = _PAIR | {"by": lambda row: _PARTS[row["part"]]}
    grid = _by_axis(view, rows, labels, view.decisions.advantage)
    note = "The advantage over 0.5: what remains when one voice speaks both texts, and the rest."
    yield _sheet(view, "What was said, and how it sounded", "content_vs_voice", grid, note, True)


def _sensitivity(view: JudgeView) -> Iterator[Sheet]:
    def at_equal_length(row: Row) -> Cell:
        cell = view.decisions.beside_pair(row, estimate(row, "winrate"))
        return cell._replace(text=f"{cell.text}§") if row["warning"] else cell

    rows = view.of_pairs("winrate_length_controlled")
    note = (
        "A model's estimate, and no better one than the win rate: it also erases a true gap if "
        "the better replies are the longer ones."
    )
    note += " § The lengths barely overlap." if any(row["warning"] for row in rows) else ""
    grid = _by_axis(view, rows, _PAIR, at_equal_length)
    yield _sheet(
        view, "Sensitivity check: at equal length", "winrate_length_controlled", grid, note
    )

    def bounds(row: Row) -> str:
        return f"{number(row['if_missing_lost'])} to {number(row['if_missing_won'])}"

    grid = _by_axis(
        view, (r for r in view.of_pairs("winrate_overall") if r["n_missing"]), _PAIR, bounds
    )
    note = "The win rate had every missing verdict been lost, and had every one been won."
    yield _sheet(view, "Sensitivity check: missing verdicts", "winrate_overall", grid, note)

    rows = [row for row in view.of_pairs("findings") if row["kind"] == "pair"]
    grid = _by_axis(
        view, rows, _PAIR, lambda r: r["detectable"] if r["detectable"] < 0.5 else "none"
    )
    note = "How far from 0.5 a true rate must be for a study like this to find it 4 times in 5."
    yield _sheet(view, "The smallest effect that could be detected", "findings", grid, note)


def trust_sheets(view: JudgeView) -> Iterator[Sheet]:
    def outcome(row: Row) -> Cell:
        limits = [row["floor"], row["ceiling"]] if row["ceiling"] < 1 else [row["floor"]]
        needs = " to ".join(number(limit) for limit in limits if limit is not None)
        text = f"{row['result']}: {number(row['rate'])}"
        return Cell(text, f"needs {needs}, n = {row['n_units']}", result=row["result"])

    rows = [row for row in view.own("judge_controls") if row["n_units"]]
    labels: Columns = {"check": lambda row: f"{row['check']}: {CHECKS[row['check']]}"}
    note = "A check fails when its whole 95% interval misses the mark. It needs 10 trials."
    yield _sheet(
        view, "Checks", "judge_controls", _by_axis(view, rows, labels, outcome), note, True
    )

    grid = _by_axis(
        view, view.of_pairs("consistency_by_pair"), _PAIR, partial(estimate, value="consistency")
    )
    note = "How often the judge picks the same reply when the order is swapped."
    yield _sheet(view, "Consistency by pair", "consistency_by_pair", grid, note)

    counts = {name: f"n_{name}" for name in ("planned", "ok", "pending", "missing", "failed")}
    rows = view.of_pairs("verdict_counts")
    for row in view.own("verdict_counts"):
        if row["opponent_variant"] and row["variant"] < row["opponent_variant"]:
            variants = f"{row['variant']} vs {row['opponent_variant']}"
            rows.append(row | {"opponent": "itself", "variant": variants})
    if any(row["n_skipped"] for row in rows):
        counts["skipped"] = "n_skipped"
    rows += (
        [{"model": None, "variant": None} | {n: sum(r[n] for r in rows) for n in counts.values()}]
        if rows[1:]
        else []
    )
    labels = {"pair": lambda row: pair_label(row) if row["model"] else "all"}
    note = (
        "In calls, one for each order. Missing: a model gave no reply, or no speech, to judge. "
        "Failed: the judge gave no usable verdict."
    )
    grid = listing(rows, {**labels, "variant": "variant", **counts})
    yield _sheet(view, "Verdicts planned and given", "verdict_counts", grid, note)

    columns: Columns = {
        "criterion": lambda row: view.marked(row["axis"], row["axis"]),
        "verdicts": "n_verdicts",
        "errors": "n_errors",
        "ties": "n_ties",
        "same in both orders": partial(estimate, value="consistency"),
        "first reply's score": partial(estimate, value="first_rate", ends="first_rate"),
    }
    grid = listing((row for row in view.own("judge_consistency") if row["n_verdicts"]), columns)
    yield _sheet(view, "Order and position", "judge_consistency", grid)
    if view.about["is_people"]:
        yield from _people(view)


def _people(view: JudgeView) -> Iterator[Sheet]:
    columns: Columns = {
        "criterion": "axis",
        "raters": "n_raters",
        "pairs seen by several": "n_units",
        "agreement": "agreement",
        "alpha": partial(estimate, value="alpha"),
    }
    note = "Krippendorff's alpha: 0 is chance, and 1 is full agreement."
    grid = listing(view.own("rater_agreement"), columns)
    yield _sheet(view, "Agreement among raters", "rater_agreement", grid, note, True)
    yield _sheet(view, "Raters", "", listing(view.own("raters"), RATER_COLUMNS))
