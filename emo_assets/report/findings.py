"""The results in sentences, each no stronger than its interval."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from emo_assets.db.results import Results
from emo_assets.report.comparisons import JudgeView, Row, dialogues_link, verdict_of

MOST_PER_JUDGE = 15


@dataclass
class Finding:
    verdict: str
    sentence: str
    cautions: list[str] = field(default_factory=list)
    link: str | None = None


def _interval(row: Row, value: str, sign: str = "") -> str:
    return f"{row[value]:{sign}.2f} ({row['ci_low']:{sign}.2f} to {row['ci_high']:{sign}.2f})"


def _by_pair(results: Results, table: str, view: JudgeView) -> list[Row]:
    rows = results.dicts(
        f"FROM {table} WHERE judge = ? AND axis = ?", [view.name, view.headline_axis]
    )
    return list(filter(view.owns, rows))


def judge_findings(results: Results, view: JudgeView) -> Iterator[Finding]:
    def indexed(table: str) -> dict[tuple[str, str], Row]:
        return {(row["model"], row["opponent"]): row for row in _by_pair(results, table, view)}

    controlled, needed = indexed("winrate_length_controlled"), indexed("sample_size")
    pairs = [pair for pair in view.pairs if view.headline_axis in view.overall(pair)]
    if len(pairs) > MOST_PER_JUDGE:
        pairs.sort(key=lambda pair: -view.overall(pair)[view.headline_axis]["n_verdicts"])
    for pair in pairs[:MOST_PER_JUDGE]:
        row = view.overall(pair)[view.headline_axis]
        yield _pair_finding(row, controlled.get(pair), needed.get(pair))
    yield from _contrast_findings(_by_pair(results, "variant_contrasts", view))
    parts = _by_pair(results, "content_vs_voice", view) if view.modality == "audio" else []
    for row in (row for row in parts if row["part"] in ("said", "sounded")):
        what = "In what it said" if row["part"] == "said" else "In how it sounded"
        verdict = verdict_of(row, 0)
        claim = _claim(verdict, row["model"], row["opponent"])
        yield Finding(
            verdict, f"{what}, {claim}: an advantage of {_interval(row, 'advantage', '+')}."
        )


def variant_findings(results: Results) -> Iterator[Finding]:
    """On each judge's headline axis, with the winning variant first."""
    for row in results.dicts(
        "FROM winrate_between_variants JOIN judge_trust USING (judge, modality, axis) "
        "WHERE (winrate, opponent_variant) > (0.5, variant) "
        "QUALIFY rank() OVER (PARTITION BY judge ORDER BY axis <> 'overall', axis) = 1 "
        "ORDER BY judge, model, variant, opponent_variant"
    ):
        verdict = verdict_of(row)
        claim = _claim(
            verdict, f"its reply from {row['variant']}", f"from {row['opponent_variant']}"
        )
        cautions = [f"Caution: {row['warning']}."] if row["warning"] else []
        if row["trusted"] is False:
            cautions.insert(0, f"Do not rely on this judge. It {row['reason']}.")
        if row["n_missing"]:
            cautions.append(f"{row['n_missing']} dialogues have no verdict.")
        sentence = (
            f"For {row['model']}, judged by {row['judge']} on {row['axis']}, {claim}: "
            f"win rate {_interval(row, 'winrate')} on {row['n_samples']} dialogues."
        )
        yield Finding(verdict, sentence, cautions, dialogues_link(row))


def accuracy_findings(results: Results) -> Iterator[Finding]:
    [(n_categories,)] = results.query("SELECT count(DISTINCT category) FROM samples").rows
    for row in results.dicts(
        "FROM accuracy QUALIFY variant = max(variant) OVER (PARTITION BY model)"
    ):
        verdict = verdict_of(row, 1 / n_categories)
        yield Finding(
            verdict,
            f"On {row['variant']}, {_claim(verdict, row['model'], 'guessing')}: "
            f"accuracy {_interval(row, 'accuracy')} on {row['n']} dialogues.",
            [f"{row['n_unparsed']} replies named no single category."] if row["n_unparsed"] else [],
        )
    yield from _contrast_findings(
        results.dicts("FROM variant_contrasts WHERE measure = 'accuracy'")
    )


def _claim(verdict: str, one: str, other: str) -> str:
    if verdict == "cannot tell":
        return f"we cannot tell whether {one} is better or worse than {other}"
    return f"{one} is {verdict} than {other}"


def _pair_finding(row: Row, controlled: Row | None, needed: Row | None) -> Finding:
    verdict = verdict_of(row)
    cautions = []
    if controlled and verdict_of(controlled) != verdict:
        claim = _claim(verdict_of(controlled), row["model"], row["opponent"])
        cautions.append(f"At equal length, {claim}: {_interval(controlled, 'winrate')}.")
    if controlled and controlled["warning"] and verdict != "cannot tell":
        cautions.append("Their lengths barely overlap, so quality cannot be told from length.")
    if row["n_missing"]:
        bounds = f"{row['if_missing_lost']:.2f} to {row['if_missing_won']:.2f}"
        cautions.append(f"{row['n_missing']} missing units could move it anywhere from {bounds}.")
    if needed and needed["more_dialogues"]:
        cautions.append(
            f"At this rate, about {needed['more_dialogues']:,} more dialogues would tell."
        )
    sentence = (
        f"On {row['axis']}, {_claim(verdict, row['model'], row['opponent'])}: "
        f"win rate {_interval(row, 'winrate')} on {row['n_samples']} dialogues."
    )
    return Finding(verdict, sentence, cautions, dialogues_link(row))


def _contrast_findings(rows: list[Row]) -> Iterator[Finding]:
    """The matching claim is always answered. Other contrasts are named when they survive Holm."""
    undecided = 0
    for row in rows:
        verdict = verdict_of(row, 0) if row["p_holm"] < 0.05 else "cannot tell"
        who = f"{row['model']} against {row['opponent']}" if row["opponent"] else row["model"]
        if row["kind"] == "interaction":
            claim = _claim(verdict, "matching the input and output modality", "mixing them")
        elif verdict != "cannot tell":
            claim = _claim(verdict, row["variant"], row["baseline"])
        else:
            undecided += 1
            continue
        evidence = f"{_interval(row, 'difference', '+')}, Holm p = {row['p_holm']:.2g}"
        sentence = f"For {who}, {claim}: {evidence}."
        yield Finding(verdict, sentence, [f"Caution: {row['warning']}."] if row["warning"] else [])
    if undecided:
        sentence = f"We cannot tell one variant from the other in {undecided} of the contrasts."
        yield Finding("cannot tell", sentence)
