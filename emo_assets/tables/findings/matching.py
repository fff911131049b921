"""Whether a model does best when its input and its output have the same modality.

That needs speech input to help the spoken reply and to harm the written one. The two effects are
tested together, so the weaker decides. A mere difference between them is no matching.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from emo_assets.records import COMMON_VOICE, HUMAN
from emo_assets.tables.findings.claim import UNDECIDED, Claim, Statements
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.finding import Finding
from emo_assets.tables.findings.measurement import (
    Measurement,
    Side,
    difference,
    over_half,
    win_rate,
)
from emo_assets.tables.findings.phrases import so_far, with_interval


def _judges_to_compare(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Each audio judge with each text judge, where both saw replies to speech and to text."""
    variants: dict[tuple[str, str], set[str]] = {}
    for (judge, modality, _, subject, *sides), outcomes in evidence.judged_outcomes.items():
        variants.setdefault((judge, modality), set()).update(
            sides if subject else outcomes.variants
        )
    judges: dict[str, list[Row]] = {"audio": [], "text": []}
    for row in evidence.rows("judges"):
        seen = variants.get((row["judge"], row["modality"]), set())
        has_both = all(evidence.variants.presets_of(kind, seen) for kind in ("audio", "text"))
        if has_both and not row["judge"].endswith(COMMON_VOICE):
            judges[row["modality"]].append(row)
    for listener, reader in product(judges["audio"], judges["text"]):
        if listener["is_people"] == reader["is_people"]:
            yield listener["judge"], reader["judge"]


def matching_claims(evidence: Evidence) -> Iterator[Claim]:
    for listener, reader in _judges_to_compare(evidence):
        heard = [key[2:] for key in evidence.judged_outcomes if key[:2] == (listener, "audio")]
        both = [key for key in heard if (reader, "text", *key) in evidence.judged_outcomes]
        met_itself = set()
        # Those of a model against itself first, since they make the others needless.
        for axis, subject, one, other in sorted(both, key=lambda key: not key[1]):
            judges = (
                {"judge": listener, "modality": "audio", "axis": axis},
                {"judge": reader, "modality": "text", "axis": axis},
            )
            is_speech = subject and evidence.variants.presets_of("audio", [one])
            if is_speech and evidence.variants.presets_of("text", [other]):
                met_itself.add(subject)
                spoken, written = (
                    _against_itself(evidence, j, subject, one, other) for j in judges
                )
                yield _claim(evidence, spoken, written)
            elif not subject and not {one, other} - {HUMAN} <= met_itself:
                yield from _against_another(evidence, judges, one, other)


def _against_itself(
    evidence: Evidence, judge: Row, model: str, speech: str, text: str
) -> Measurement:
    outcomes = evidence.outcomes(judge, speech, text, model)
    assert outcomes
    about = judge | {"model": model, "variant": speech, "baseline": text}
    rate = win_rate(evidence, about, outcomes, (speech, text), model)
    return replace(rate, read=lambda own: over_half(rate.read(own)))


def _against_another(
    evidence: Evidence, judges: tuple[Row, Row], one: str, other: str
) -> Iterator[Claim]:
    """For the one whose spoken reply gains from speech. Human's reply never changes."""
    for model, opponent in ((one, other), (other, one)):
        if not (effects := _effects(evidence, judges, model, opponent)):
            return
        way = effects[0].reading.way
        is_named_first = (
            evidence.is_shown(effects[0].about) if HUMAN in (one, other) or not way else way > 0
        )
        if is_named_first:
            yield _claim(evidence, *effects)


def _effects(
    evidence: Evidence, judges: tuple[Row, Row], model: str, opponent: str
) -> list[Measurement]:
    """Under each judge, on the variants that both saw: the win rate from speech less from text."""
    heard, read = (evidence.outcomes(judge, model, opponent) for judge in judges)
    assert heard and read
    shared = heard.variants & read.variants
    speech = evidence.variants.presets_of("audio", shared)
    if not speech or not (text := evidence.variants.text_baseline(speech[0], shared)):
        return []
    effects = []
    for judge, outcomes in zip(judges, (heard, read), strict=True):
        about = judge | {"model": model, "opponent": opponent, "variant": "audio", "baseline": text}
        from_speech = Side(outcomes.under(speech), 1, (model, opponent))
        from_text = Side(outcomes.under([text]), 1, (model, opponent))
        effects.append(difference(about, from_speech, from_text, [(name, text) for name in speech]))
    return effects if all(effect.reading.n_dialogues for effect in effects) else []


def _claim(evidence: Evidence, spoken: Measurement, written: Measurement) -> Claim:
    about, ways = spoken.about, spoken.reading.way * written.reading.way
    who = f"against {about.get('opponent') or 'itself'}"
    speech = "speech" if about["variant"] == "audio" else about["variant"]
    effects = (
        f"with {speech} in place of {about['baseline']}, its win rate {who} changes"
        f"{so_far(evidence)} by {with_interval(spoken.reading)} under {evidence.judge(about)}, "
        f"and by {with_interval(written.reading)} under {evidence.judge(written.about)}"
    )
    matches, mixes = (
        f"{about['model']} gains from {how} input and output modality"
        for how in ("matching", "mixing")
    )
    return Claim(
        "matching",
        about | {"text_judge": written.about["judge"]},
        [spoken, written],
        f"On {about['axis']}",
        Statements(matches, mixes, f"whether {matches}"),
        effects,
        max(spoken.reading.p_value, written.reading.p_value) if ways < 0 else 1,
        ["Both effects point the same way, which is no matching."] if ways > 0 else [],
    )


def untestable_matchings(evidence: Evidence, claims: list[Claim]) -> Iterator[Finding]:
    tested = {(c.about["judge"], c.about["text_judge"]) for c in claims if c.kind == "matching"}
    for listener, reader in _judges_to_compare(evidence):
        if (listener, reader) not in tested:
            about = {"judge": listener, "modality": "audio", "text_judge": reader}
            about["axis"] = evidence.headline_axis(about)
            sentence = (
                "Whether it helps to match input and output modality cannot be tested: "
                f"{listener} and {reader} share no pair of models under both kinds of input."
            )
            fix = "The table `input_effects` has each judge's own effect. `variant_pairs` tests it."
            standing = evidence.trust(about)["standing"]
            yield Finding("matching", about, UNDECIDED, sentence, [fix], standing=standing)
