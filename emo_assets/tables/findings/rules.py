"""The disqualifiers. Each says what is wrong with a measurement, and what would settle it.

To add one, write its function, list it, and give its name a meaning in `withheld.py`.
"""

from collections.abc import Callable

from emo_assets.names import listed, model_id
from emo_assets.pipeline.judge.checks import explained
from emo_assets.records import COMMON_VOICE
from emo_assets.stats.intervals import ALPHA
from emo_assets.stats.outcomes import Outcomes
from emo_assets.stats.stopping import threshold_so_far
from emo_assets.tables.findings.claim import Claim
from emo_assets.tables.findings.evidence import Evidence, Row
from emo_assets.tables.findings.measurement import Measurement
from emo_assets.tables.findings.phrases import counted, number_like

# Why, and the remedy; or None if the rule has nothing against it.
Objection = tuple[str, str] | None
_LEAST_CHECKED_VOTES = 0.8
_MOST_SAME_STIMULI = 0.9
# A gap in loudness that anyone hears, and how often it must fall one way to be steady.
_AUDIBLE_LU = 3
_STEADY = 0.8


def trust_of(evidence: Evidence, measurement: Measurement) -> Row:
    """Of the judge that it rests on. A corrected rate rests on its people."""
    about = measurement.about
    if not about.get("judge"):
        return {}
    return evidence.trust(about | {"judge": about.get("people") or about["judge"]})


def failed_judge(evidence: Evidence, measurement: Measurement) -> Objection:
    trust = trust_of(evidence, measurement)
    if trust.get("standing") != "distrusted":
        return None
    why = f"{trust['judge']} is distrusted, as it failed its checks: {explained(trust['reason'])}."
    if evidence.is_people(trust):
        return why, "Leaving those raters out with `exclude_raters` would settle it."
    return why, "Another judge, or the votes of checked raters, would settle it."


def missed_control(evidence: Evidence, measurement: Measurement) -> Objection:
    trust = trust_of(evidence, measurement)
    if trust.get("standing") != "unclear" or not trust["missed_a_known_answer"]:
        return None
    why = f"{trust['judge']} missed the mark in a check: {explained(trust['reason'])}."
    return why, "Raising its `min_controls` would show whether that was chance."


def own_model(evidence: Evidence, measurement: Measurement) -> Objection:
    about = measurement.about
    if not about.get("judge") or about.get("people") or evidence.is_people(about):
        return None

    def id_of(role: str, name: str) -> str:
        entry = evidence.one("model_ids", {"role": role, "name": name}, "role", "name")
        return entry.get("model_id") or model_id(name.removesuffix(" (imported)"))

    judge = id_of("judge", about["judge"].removesuffix(COMMON_VOICE))
    for name in (about["model"], about.get("opponent")):
        if name and id_of("model", name) == judge:
            why = f"{about['judge']} and {name} are one model, which may favour its own replies."
            return why, "A judge that is no contestant would settle it."
    return None


def unchecked_raters(evidence: Evidence, measurement: Measurement) -> Objection:
    about = measurement.about
    remedy = "It would be settled once each has passed two attention checks"
    if raters := evidence.raters_behind(about):
        n_votes = sum(rater["n_votes"] for rater in raters)
        n_checked = sum(rater["n_votes"] for rater in raters if rater["is_checked"])
    elif not about.get("judge") or not evidence.is_people(about):
        return None
    elif evidence.scores(about):
        return "Its scores name no rater, so none is checked.", f"{remedy}."
    else:
        n_checked, n_votes = evidence.checked_votes(about)
        remedy += ", or has rated ten pairs in agreement with another"
    if n_checked >= _LEAST_CHECKED_VOTES * n_votes:
        return None
    why = f"{n_votes - n_checked:,} of the {n_votes:,} votes are by raters who are unchecked."
    return why, f"{remedy}."


def unequal_information(evidence: Evidence, measurement: Measurement) -> Objection:
    for variants in measurement.contrasted:
        if warning := evidence.variants.unequal.get(variants):
            why = f"The sides differ in more than their modality: {warning}."
            return why, "Variants that tell the same would settle it: see `audio_situation`."
    return None


def failed_manipulation(evidence: Evidence, measurement: Measurement) -> Objection:
    task = "respond" if measurement.about.get("judge") else "classify"
    for one, other in measurement.contrasted:
        pair = {"task": task, "variant": one, "opponent_variant": other}
        same = evidence.one("same_stimuli", pair, *pair)
        if same and same["n_same"] >= _MOST_SAME_STIMULI * same["n"]:
            why = (
                f"The manipulation failed: {one} and {other} are the same bytes in "
                f"{same['n_same']:,} of {counted(same['n'], 'dialogue')}."
            )
            return (
                why,
                "Stimuli that differ, such as from a voice that follows a tone, would settle it.",
            )
        for name in (one, other):
            row = evidence.variants.rows.get(name, {})
            adds_situation = row.get("contrast") == "context" and row["baseline"] in (one, other)
            if adds_situation and not row["tells_situation"]:
                why = (
                    f"The manipulation failed: {name} adds the situation, and no dialogue has one."
                )
                return why, "A pool with situations would settle it."
    return None


def inseparable_tones(evidence: Evidence, measurement: Measurement) -> Objection:
    about = measurement.about
    toned = [about["variant"]] if about.get("is_on_hearing") else []
    for pair in measurement.contrasted:
        rows = [evidence.variants.rows.get(name, {}) for name in pair]
        emotional = [row["variant"] for row in rows if row.get("is_emotional")]
        if len(emotional) == 1 and all(row.get("modality") == "audio" for row in rows):
            toned += emotional
    for variant in toned:
        check = evidence.tone_check("respond" if about.get("judge") else "classify", variant)
        if check.get("is_separable") is False:
            why = (
                f"The tones of {check['variant']} cannot be told apart: acoustic measures name "
                f"{check['accuracy']:.2f} of its clips, where guessing names {check['chance']:.2f}"
            )
            why += "." if check["p_value"] >= ALPHA else ", and none of them differs audibly."
            return why, "A voice that follows its tones, or more clips, would settle it."
    return None


def unequal_loudness(evidence: Evidence, measurement: Measurement) -> Objection:
    about = measurement.about
    if about.get("modality") != "audio" or about["judge"].endswith(COMMON_VOICE):
        return None
    judge = evidence.one("judges", about, "judge", "modality")
    if (judge["via_transcript"] or judge["is_baseline"]) and not about.get("people"):
        return None
    pairs = [side.names for side in measurement.sides]
    if evidence.scores(about):
        pairs = list(measurement.contrasted) or [(about["model"], about["opponent"])]
    for names in pairs:
        subject = about["model"] if names in measurement.contrasted else ""
        for louder, softer in (names, names[::-1]):
            pair = {"subject": subject, "model": louder, "opponent": softer}
            gap = evidence.one("loudness_gaps", pair, *pair)
            if gap and gap["gap"] >= _AUDIBLE_LU and gap["n_louder"] >= _STEADY * gap["n"]:
                why = f"{louder} was heard {gap['gap']:.0f} dB louder than {softer}."
                return why, "Judging again with `match_loudness = true` would settle it."
    return None


def unshared_variants(evidence: Evidence, measurement: Measurement) -> Objection:
    if not measurement.about.get("shares_no_variant"):
        return None
    why = "The contestants share no variant, so their ratings also compare their inputs."
    return why, "One variant that all of them take, or a match of these two, would settle it."


def missing_categories(evidence: Evidence, measurement: Measurement) -> Objection:
    if not (absent := measurement.about.get("absent_categories")):
        return None
    why = f"No dialogue of {listed(absent)} has an answer, so this is not the study's task."
    return why, "Answers in every category would settle it: `emo status` says why there are none."


def unbalanced_order(evidence: Evidence, claim: Claim, measurement: Measurement) -> Objection:
    lopsided = [outcomes for outcomes in measurement.outcomes if outcomes.order_excess]
    if not lopsided or not claim.passes_its_test:
        return None
    way = measurement.reading.way
    balanced = measurement.reread(Outcomes.with_order_excess_moved, -way)
    if balanced.way == way and balanced.p_value < ALPHA:
        return None
    n_one_order = max(outcomes.n_one_order for outcomes in lopsided)
    why = (
        f"The order is unbalanced: {counted(n_one_order, 'pair')} of replies had a verdict in one "
        "order only, mostly the same, and a liking for that place could give this result."
    )
    return why, "Verdicts in both orders would settle it."


def missing_data(evidence: Evidence, claim: Claim, measurement: Measurement) -> Objection:
    way = measurement.reading.way
    if claim.passes_its_test and any(outcomes.has_gaps for outcomes in measurement.outcomes):
        worst = measurement.reread(Outcomes.with_gaps_moved, -way)
        if worst.way != way:
            why = "The results that are missing could turn it."
            return why, "Getting them would settle it: `emo status` says why they are missing."
    if not any(outcomes.has_forfeits for outcomes in measurement.outcomes):
        return None
    answered = measurement.reread(Outcomes.without_forfeits)
    if not claim.passes_its_test and answered.p_value < min(ALPHA, measurement.reading.p_value):
        why = "It would stand out only if the replies that were not given were left out."
        return why, "Replies to those dialogues would settle it: see `emo run --retry-failed`."
    # A forfeit needs no verdict, so forfeits run ahead of a judge that has calls left.
    is_early = any(outcomes.has_pending for outcomes in measurement.outcomes)
    if claim.passes_its_test and is_early and (answered.way != way or answered.p_value >= ALPHA):
        value = number_like(answered)
        why = f"It rests on replies that were not given, and the verdicts so far give {value}."
        return why, "The verdicts that are left will settle it."
    return None


def unfinished(evidence: Evidence, claim: Claim, measurement: Measurement) -> Objection:
    settings = evidence.settings
    if not claim.passes_its_test or not settings["n_calls_left"]:
        return None
    threshold = threshold_so_far(measurement.reading.n_dialogues, settings["n_dialogues"])
    if claim.p_adjusted < threshold:
        return None
    why = "Calls are left, and a study that is read before its end needs stronger evidence."
    return why, "Finishing it will settle it."


# These hold whatever the result is.
ON_DESIGN: list[Callable[[Evidence, Measurement], Objection]] = [
    failed_judge,
    missed_control,
    own_model,
    unchecked_raters,
    unequal_information,
    failed_manipulation,
    inseparable_tones,
    unequal_loudness,
    unshared_variants,
    missing_categories,
]
# These ask whether a result that stands out could have another cause.
ON_RESULT: list[Callable[[Evidence, Claim, Measurement], Objection]] = [
    unbalanced_order,
    missing_data,
    unfinished,
]
