"""Who leads under each judge, or that the leaders cannot be told apart."""

from collections.abc import Iterator, Sequence

from emo_assets.findings.evidence import AXIS, Evidence, Row, grouped, key_of
from emo_assets.findings.finding import (
    UNDECIDED,
    Finding,
    axis_factor,
    dialogues,
    listed,
    with_interval,
)
from emo_assets.stats.intervals import ALPHA

# With more, a pair has few verdicts, and the ratings say more than it does.
_MOST_FOR_PAIRS_ALONE = 8
Pairs = dict[frozenset[str], Finding]


def leader_findings(evidence: Evidence, pair_findings: Sequence[Finding]) -> Iterator[Finding]:
    pairs: dict[tuple[str, ...], Pairs] = {}
    for finding in pair_findings:
        models = frozenset(key_of(finding.about, ("model", "opponent")))
        pairs.setdefault(key_of(finding.about, AXIS), {})[models] = finding
    for key, rows in grouped(evidence.rows("leaderboard"), *AXIS, "component").items():
        ranked = sorted(rows, key=lambda row: (-round(row["rating"], 6), row["model"]))
        yield _leader(evidence, ranked, pairs[key[:3]])


def _winner(pair: Finding) -> str | None:
    return {"better": pair.about["model"], "worse": pair.about["opponent"]}.get(pair.verdict)


def _beaten_by(model: str, pairs: Pairs) -> dict[str, float]:
    """Those that it beat, or that one whom it beat did, with the largest p on the way."""
    reached, queue = {model: 0.0}, [model]
    for name in queue:
        for both, pair in pairs.items():
            if _winner(pair) == name and (loser := min(both - {name})) not in reached:
                reached[loser] = max(reached[name], pair.p_adjusted)
                queue.append(loser)
    return reached


def _leader(evidence: Evidence, ranked: list[Row], pairs: Pairs) -> Finding:
    beaten = {
        name for both, pair in pairs.items() if _winner(pair) for name in both - {_winner(pair)}
    }
    top = next((row for row in ranked if row["model"] not in beaten), ranked[0])
    axes = (row["axis"] for row in evidence.like("trust", top, "judge", "modality"))
    factor = axis_factor(top["axis"], axes) * (len(ranked) - 1)
    people = [pair.about["people"] for pair in pairs.values()]
    # The ratings are the judge's alone, so they cannot stand beside corrected rates.
    chained = _beaten_by(top["model"], pairs) if any(people) else None

    def p_behind(rival: Row) -> float:
        if chained is not None:
            return chained.get(rival["model"], 1)
        pair = pairs.get(frozenset((top["model"], rival["model"])))
        if pair and (pair.is_decided or len(ranked) <= _MOST_FOR_PAIRS_ALONE):
            return pair.p_adjusted if _winner(pair) != rival["model"] else 1
        return min(1, rival["p_behind_top"] * factor) if top is ranked[0] else 1

    rivals = {row["model"]: p_behind(row) for row in ranked if row is not top}
    level = [name for name, p in rivals.items() if p >= ALPHA]
    about = {name: top[name] for name in (*AXIS, "model")} | {"p_adjusted": max(rivals.values())}
    about["people"] = people[0] if all(people) else None
    own = [pair for both, pair in pairs.items() if top["model"] in both]
    closest = max(own, key=lambda pair: pair.p_adjusted)
    judged = evidence.judged(top)
    if any(people):
        judged += f", and {'' if all(people) else 'partly '}corrected by people's votes"
    if len(evidence.like("leaderboard", top, *AXIS)) > len(ranked):
        judged += ", in a group that met no other model"
    if len(rivals) == 1:
        pair = closest.about
        rate = with_interval(pair, "winrate")
        basis = f"The win rate of {pair['model']} is {rate} on {pair['basis']}."
    else:
        most = max(pair.about["n_samples"] for pair in own)
        basis = f"That is of {len(ranked)} contestants, on up to {dialogues(most)}."
    cautions = closest.cautions if len(rivals) == 1 else []
    if level:
        names = listed([top["model"], *([name for name in level if name not in beaten] or level)])
        if behind := [name for name in rivals if name not in level]:
            basis = f"{top['model']} is ahead of {listed(behind)}. {basis}"
        if len(ranked) > _MOST_FOR_PAIRS_ALONE and top is ranked[0] and not any(people):
            basis = f"{top['model']} is rated highest. {basis}"
        sentence = f"{judged}, the leaders cannot be told apart: {names}. {basis}"
        return Finding("leader", about, UNDECIDED, sentence, list(cautions))
    sure = f"adjusted p {'=' if len(rivals) == 1 else '≤'} {about['p_adjusted']:.2g}"
    sentence = f"{judged}, {top['model']} leads, ahead of {listed(list(rivals))} ({sure}). {basis}"
    return Finding("leader", about, "better", sentence, list(cautions))
