"""The study and its findings as a co-author would have them. The exact sentence is a click away.

Nothing here decides: each line only rewords a row of `findings`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from emo_assets.pipeline.judge.checks import checks_in
from emo_assets.records import HUMAN
from emo_assets.report.about import About
from emo_assets.report.comparisons import JudgeView, Rows
from emo_assets.report.sheet import Row, number
from emo_assets.report.wording import Words
from emo_assets.tables.findings.withheld import MEANINGS, rules_in

_MOST_RIVALS = 3
# What is said if `one` is better, and if that cannot be told.
STATEMENTS = {
    "replies": (
        "{one} gives better replies than {other}.",
        "We cannot tell whether {one} or {other} gives the better replies.",
    ),
    "labels": (
        "{one} names emotions better than {other}.",
        "We cannot tell whether {one} or {other} names emotions better.",
    ),
    "replies from": (
        "{model} replies better from {one} than from {other}.",
        "We cannot tell whether {one} or {other} helps the replies of {model} more.",
    ),
    "labels from": (
        "{model} names emotions better from {one} than from {other}.",
        "We cannot tell whether {one} or {other} helps {model} more to name emotions.",
    ),
    "tone from": (
        "{model} follows the tone more from {one} than from {other}.",
        "We cannot tell whether {model} follows the tone more from {one} or from {other}.",
    ),
}
# By verdict.
ON_HEARING = {
    "better": "{model} hears the voice: with the same words, its answer follows the tone.",
    "worse": "With the same words, the answer of {model} goes against the tone.",
    "cannot tell": "We cannot tell whether {model} hears the voice or only reads the words.",
}
ON_MATCHING = {
    "better": "{model} does best when it answers speech with speech, and text with text.",
    "worse": "{model} does best when it answers speech with text, and text with speech.",
    "cannot tell": "We cannot tell whether it helps to answer in the form that a dialogue has.",
}
QUALIFIERS = {
    "length": "The length of the replies may explain it.",
    "missing": "Some results are missing.",
    "forfeits": "A reply that was refused, empty or not spoken counts as a loss.",
    "cut_short": "Some replies were cut short.",
    "untested_judge": "The judge has had too few checks.",
    "unclear_judge": "The judge neither passed nor failed its checks.",
    "tone_from_label": "The tone of the speech came from the right answer.",
    "transcript": "It gets a transcript, and no sound.",
    "robotic_voice": "The voice is robotic, so this says nothing of emotion in people's voices.",
    "unchecked_tones": "Whether the tones differ is unchecked.",
    "these_raters": "Other raters might do otherwise.",
    "apart": "That is within a group that met no other model.",
}
FAULTS = {
    "self": "it picks a winner between two copies of one reply",
    "mismatch": "it does not prefer a dialogue's own reply to another dialogue's",
    "echo": "it rewards a reply that only repeats the last turn",
    "padded": "it rewards a reply that is said twice",
    "degraded": "it does not prefer clean speech to noisy speech",
    "repeat": "it answers otherwise when it is asked again",
    "position": "it favours a reply for its place",
    "consistency": "it changes its mind when the replies change places",
    "tone": "it ignores the tone that it is told",
}
STANDINGS = {
    "trusted": "It passed its checks, so its results count.",
    "untested": "It has had too few checks to say whether it can be trusted.",
    "unclear": "It neither passed nor failed its checks.",
    "distrusted": "It failed its checks, so it decides nothing.",
}
# By mode and modality.
JOBS = {
    ("compare", "text"): "It reads two replies and picks the better.",
    ("compare", "audio"): "It hears two replies and picks the better.",
    ("score", "text"): "It reads one reply and scores it from 1 to 5.",
    ("score", "audio"): "It hears one reply and scores it from 1 to 5.",
}


class Plain(NamedTuple):
    badge: str
    # For its colour.
    verdict: str
    statement: str
    details: list[str]


def _percent(value: float) -> str:
    return f"{round(100 * value)}%"


class PlainWords:
    def __init__(self, words: Words, about: About, rows: Rows) -> None:
        self._words, self._say = words, words.say
        self._about, self._rows = about, rows
        self._models = {row["model"]: row for row in rows("models")}

    def study(self) -> Iterator[str]:
        """What was studied, and who was compared."""
        say, about, words = self._say, self._about, self._words
        if not (n_dialogues := self._rows("staging.settings")[0]["n_dialogues"]):
            named = {
                row["model"] for name in ("leaderboard", "mean_scores") for row in self._rows(name)
            }
            if named:
                yield say("These results were made elsewhere, and imported.")
                yield say("They compare {models}.", models=words.listed(sorted(named)))
            return
        taken = {
            row["variant"]
            for row in self._rows("coverage")
            if row["n_unsupported"] < row["n_planned"] and row["model"] not in (None, HUMAN)
        }
        families = {
            row["family"] for row in self._rows("staging.variants") if row["variant"] in taken
        }
        forms = [name for name in about.variants if name in families] or about.variants
        yield say(
            "Models were given {count} {language} dialogues, as {forms}.",
            count=f"{n_dialogues:,}",
            language=say(about.language_name),
            forms=words.listed(map(words.labelled, forms)),
        )
        if "classify" in about.tasks:
            yield say("They named the speaker's emotion.")
        if "respond" in about.tasks:
            yield say("They gave the listener's reply, and the dataset's own reply competes too.")
        if models := [self._model(name) for name in self._models if name != HUMAN]:
            yield say("Compared are {models}.", models=words.listed(models))

    def judge(self, view: JudgeView) -> Iterator[str]:
        say, about, trust = self._say, view.about, view.trust[view.headline_axis]
        if about["is_people"]:
            yield say("These are people, who rated without knowing whose reply was whose.")
        elif about["description"].startswith("imported"):
            yield say("This judge's results were imported.")
        else:
            yield say(
                "This judge is a simple rule." if about["is_baseline"] else "This judge is a model."
            )
            yield say(JOBS[about["mode"], "text" if about["via_transcript"] else about["modality"]])
        yield self.standing(trust["standing"])
        if trust["standing"] == "distrusted" and (failed := checks_in(trust["reason"])):
            yield say(
                "The reason: {faults}.", faults="; ".join(say(FAULTS[name]) for name in failed)
            )
        for axis, own in view.trust.items():
            if own["standing"] == "distrusted" != trust["standing"]:
                yield say("It failed on {criterion}.", criterion=self._words.criterion(axis))

    def standing(self, word: str) -> str:
        return self._say(STANDINGS[word])

    def finding(self, finding: Row) -> Plain:
        say, kind, verdict = self._say, finding["kind"], finding["verdict"]
        details = [*self._setting(finding), *self._figures(finding)]
        details += [say(QUALIFIERS[name]) for name in finding["qualifiers"] or []]
        badge = "found" if finding["is_decided"] else verdict
        if rules := rules_in(finding["withheld"]):
            reasons = "; ".join(say(MEANINGS[rule]) for rule in rules)
            details.insert(0, say("It is left open, because {reasons}.", reasons=reasons))
            badge = verdict = "withheld"
        if kind == "leader":
            statement = say("We cannot tell who gives the best replies.")
            if finding["is_decided"]:
                statement = say(
                    "{model} gives the best replies.", model=self._model(finding["model"])
                )
        elif kind == "matching" or (kind == "hearing" and not finding["baseline"]):
            said = (ON_HEARING if kind == "hearing" else ON_MATCHING)[finding["verdict"]]
            statement = say(said, model=self._model(finding["model"] or ""))
        elif not finding["model"]:
            statement = say("We cannot tell that one form of a dialogue helps more than another.")
        else:
            statement = self._comparison(finding)
        return Plain(say(badge), verdict, statement, details)

    def _comparison(self, finding: Row) -> str:
        model, job = self._model(finding["model"]), "replies" if finding["judge"] else "labels"
        if finding["baseline"]:
            job = "tone from" if finding["kind"] == "hearing" else f"{job} from"
            one, other = (self._words.labelled(finding[name]) for name in ("variant", "baseline"))
        else:
            one = model
            other = (
                self._model(finding["opponent"])
                if finding["opponent"]
                else self._say("the best blind guess")
            )
        if finding["verdict"] == "worse":
            one, other = other, one
        said = STATEMENTS[job][not finding["is_decided"]]
        return self._say(said, model=model, one=one, other=other)

    def _model(self, name: str) -> str:
        own = self._models.get(name, {})
        if own.get("is_fitted"):
            return self._say("{model} (a baseline, trained on the other clips)", model=name)
        if own.get("is_baseline"):
            return self._say("{model} (a simple baseline)", model=name)
        return self._say(name) if own.get("is_people") else self._words.labelled(name)

    def _setting(self, finding: Row) -> Iterator[str]:
        say, words = self._say, self._words
        if finding["judge"] and finding["model"]:
            judges = words.listed(filter(None, (finding["judge"], finding["text_judge"])))
            yield say(
                "The judge is {judge}, and the criterion is {criterion}.",
                judge=judges,
                criterion=words.criterion(finding["axis"]),
            )
        if finding["people"]:
            yield say("People's votes have corrected the judge.")
        if finding["variant"] and not finding["baseline"]:
            yield say("The dialogues came as {form}.", form=words.labelled(finding["variant"]))
        if finding["baseline"] and finding["opponent"]:
            yield say("That is against {opponent}.", opponent=self._model(finding["opponent"]))
        if finding["part"]:
            yield say(
                "That is for the words alone."
                if finding["part"] == "said"
                else "That is for the sound alone."
            )

    def _figures(self, finding: Row) -> Iterator[str]:
        if finding["kind"] == "leader":
            for pair in self._pairs_of(finding)[:_MOST_RIVALS]:
                yield self._against(finding["model"], pair)
        elif finding["estimate"] is not None and finding["ci_low"] is not None:
            yield self._figure(finding)

    def _figure(self, finding: Row) -> str:
        kind, is_paired = finding["kind"], finding["baseline"] or finding["opponent"]
        ends = finding["estimate"], finding["ci_low"], finding["ci_high"]
        shown: Callable[[float], str] = _percent
        first = finding["variant"] if finding["baseline"] else finding["model"]
        if kind == "pair" or (kind == "contrast" and finding["judge"] and not finding["opponent"]):
            phrase = "{first} wins {value} of the comparisons (likely {low} to {high})."
        elif kind == "accuracy" and not is_paired:
            phrase = "{first} is right in {value} of the dialogues (likely {low} to {high})."
        elif kind == "hearing" and not is_paired:
            phrase = (
                "From 0 for only reading to 1 for always hearing, it has {value} "
                "(likely {low} to {high})."
            )
            shown = number
        elif kind == "score":
            phrase, shown = (
                "From 1 to 5, the gap for {first} is {value} points (likely {low} to {high}).",
                number,
            )
        else:
            phrase, shown = "The gap for {first} is {value} (likely {low} to {high}).", number
        value, low, high = map(shown, ends)
        return self._say(phrase, first=self._words.labelled(first), value=value, low=low, high=high)

    def _pairs_of(self, leader: Row) -> list[Row]:
        """The closest first."""
        judged = ("judge", "modality", "axis")
        pairs = [
            row
            for row in self._rows("findings")
            if row["kind"] in ("pair", "score")
            and all(row[name] == leader[name] for name in judged)
            and row["opponent"]
            and leader["model"] in (row["model"], row["opponent"])
        ]
        return sorted(pairs, key=lambda row: -row["p_adjusted"])

    def _against(self, top: str, pair: Row) -> str:
        value, low, high = pair["estimate"], pair["ci_low"], pair["ci_high"]
        is_score, opponent = pair["kind"] == "score", pair["opponent"]
        if opponent == top:
            whole, opponent = 0 if is_score else 1, pair["model"]
            value, low, high = whole - value, whole - high, whole - low
        value, low, high = map(number if is_score else _percent, (value, low, high))
        phrase = "Against {opponent}, {model} wins {value} (likely {low} to {high})."
        if is_score:
            phrase = (
                "Against {opponent}, {model} scores {value} points more (likely {low} to {high})."
            )
        names = {"model": self._words.labelled(top), "opponent": self._words.labelled(opponent)}
        return self._say(phrase, value=value, low=low, high=high, **names)
