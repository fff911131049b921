"""Whether a model does best when its input and its output have the same modality.

That needs speech input to help the spoken reply and to harm the written one. The two effects are
tested together, so the weaker decides. A mere difference between them is no matching.
"""

from collections.abc import Iterator
from itertools import product

from emo_assets.findings.evidence import Evidence, Row, grouped
from emo_assets.findings.finding import UNDECIDED, Finding, adjusted, with_interval
from emo_assets.records import HUMAN
from emo_assets.stats.intervals import ALPHA

_SAME = ("model", "opponent", "axis", "variant", "baseline")


def matching_findings(evidence: Evidence) -> Iterator[Finding]:
    effects = grouped(evidence.rows("input_effects"), "judge", "modality")
    listeners = [key for key in effects if key[1] == "audio" and "+common-voice" not in key[0]]
    readers = [key for key in effects if key[1] == "text"]
    for listener, reader in product(listeners, readers):
        heard, read = effects[listener], effects[reader]
        kinds = (evidence.like("judges", own[0], "judge", "modality")[0] for own in (heard, read))
        if len({judge["is_people"] for judge in kinds}) > 1:
            continue
        rows = list(_tests(evidence, heard, read))
        yield from (_finding(evidence, row) for row in adjusted(rows))
        if not rows:
            about = {"judge": listener[0], "modality": "audio", "text_judge": reader[0]}
            sentence = (
                "Whether it helps to match input and output modality cannot be tested: "
                f"{listener[0]} and {reader[0]} share no pair of models under both kinds of input."
            )
            fix = "The table `input_effects` has each judge's own effect. `variant_pairs` tests it."
            about["axis"] = evidence.headline_axis(about)
            yield Finding("matching", about, UNDECIDED, sentence, [fix])


def _tests(evidence: Evidence, heard: list[Row], read: list[Row]) -> Iterator[Row]:
    written = grouped(read, *_SAME)
    both = [
        (own[0], written[key][0]) for key, own in grouped(heard, *_SAME).items() if key in written
    ]
    met_itself = {spoken["model"] for spoken, _ in both if spoken["opponent"] is None}
    for spoken, on_text in both:
        if spoken["opponent"] is not None:
            is_superseded = {spoken["model"], spoken["opponent"]} - {HUMAN} <= met_itself
            if is_superseded or not _is_named_first(evidence, spoken):
                continue
        are_opposed = spoken["difference"] * on_text["difference"] < 0
        p = max(spoken["p_value"], on_text["p_value"]) if are_opposed else 1
        yield spoken | {
            "p_value": p,
            "text_judge": on_text["judge"],
            "spoken": spoken,
            "written": on_text,
        }


def _is_named_first(evidence: Evidence, spoken: Row) -> bool:
    """Of two models, the one whose spoken reply gains from speech. Human's reply never changes."""
    if spoken["difference"] == 0 or HUMAN in (spoken["model"], spoken["opponent"]):
        return evidence.is_shown(spoken)
    return spoken["difference"] > 0


def _finding(evidence: Evidence, row: Row) -> Finding:
    spoken, written = row["spoken"], row["written"]
    who = f"against {row['opponent']}" if row["opponent"] else "against itself"
    speech = "speech" if row["variant"] == "audio" else row["variant"]
    effects = (
        f"with {speech} in place of {row['baseline']}, its win rate {who} changes by "
        f"{with_interval(spoken, 'difference', '+')} under {evidence.judge(spoken)}, and by "
        f"{with_interval(written, 'difference', '+')} under {evidence.judge(written)}"
    )
    cautions = [f"Caution: {row['warning']}."] if row["warning"] else []
    if row["p_adjusted"] >= ALPHA:
        verdict, said = UNDECIDED, f"we cannot tell that {row['model']} gains from matching"
        if spoken["difference"] * written["difference"] > 0:
            cautions.append("Both effects point the same way, which is no matching.")
    elif spoken["difference"] > 0:
        verdict, said = "better", f"{row['model']} gains from matching"
    else:
        verdict, said = "worse", f"{row['model']} gains from mixing"
    sentence = f"On {row['axis']}, {said} input and output modality: {effects}."
    return Finding("matching", row | {"ci_low": None, "ci_high": None}, verdict, sentence, cautions)
