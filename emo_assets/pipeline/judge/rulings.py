"""One comparison before one judge: its call, and the verdict in each order."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from emo_assets.calls.call import Answer, Call
from emo_assets.calls.forecast import Count, Pair
from emo_assets.calls.speech import transcribe
from emo_assets.calls.state import OK, Blocked, State
from emo_assets.pipeline.judge.brief import Brief
from emo_assets.pipeline.judge.comparisons import Comparison, Side
from emo_assets.pipeline.judge.parsing import Ruling, parse_ruling
from emo_assets.pipeline.stage import Details, Materials, Row, content_of, result_row
from emo_assets.recent import Recent
from emo_assets.records import COMMON_VOICE, Dialogue, Media, Part
from emo_assets.study.schema import Study
from emo_assets.study.wording import TONE_AXES

# A malformed reply gets one retry.
_TRIES = 2
_IDENTICAL = "The two replies are identical, so no judge was asked."


@dataclass(slots=True)
class Verdict:
    """One order of one pair, on every axis."""

    judge: str
    modality: str
    dialogue: Dialogue
    variant: str
    first: Side
    second: Side
    axes: tuple[str, ...]
    state: State
    choices: dict[str, str] = field(default_factory=dict)
    reason: str | None = None
    raw: str | None = None
    control: str | None = None
    expected: str | None = None
    rater: str | None = None
    # In the rubric, but beyond this judge: naturalness, for one that reads transcripts.
    unanswerable_axes: tuple[str, ...] = ()
    repeat: int = 1
    call_key: str | None = None
    # The model that meets itself. The sides are then named after their variants.
    subject: str | None = None
    # How the judge was told that the words were said. The sides are then named after tones.
    tone: str | None = None

    @property
    def facts(self) -> Sequence[object]:
        sides = [(s.model, s.text, content_of(s.audio)) for s in (self.first, self.second)]
        return self.judge, self.control, sides, self.choices, self.raw

    def rows(self) -> Iterator[Row]:
        call = result_row(self) | _side("first", self.first) | _side("second", self.second)
        call |= {"judge": self.judge, "modality": self.modality, "category": self.dialogue.category}
        call |= {"repeat": self.repeat}
        answer = {"reason": self.reason, "raw_reply": self.raw, "call_key": self.call_key}
        for axis in self.axes:
            yield call | answer | {"axis": axis, "verdict": self.choices.get(axis)}
        for axis in self.unanswerable_axes:
            yield call | {"axis": axis, "status": "unsupported", "cause": None, "detail": None}


class Rulings:
    def __init__(self, materials: Materials) -> None:
        self._study = materials.study
        self._answers = materials.answers
        self._shown, self._options = materials.shown, materials.options
        self._axes = cache(self._axes_of)
        # Every pair of a dialogue has the same.
        self._briefs = Recent[Hashable, Brief](64)

    def _axes_of(self, name: str, is_of_tone: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those that the judge answers, and the others of its rubric."""
        judge = self._study.judges[name]
        rubric = TONE_AXES if is_of_tone else self._study.rubric_axes(judge.rubric)
        axes = tuple(TONE_AXES if is_of_tone else self._study.axes(judge))
        others = (a for a in rubric if a not in axes and getattr(rubric[a], judge.modality))
        return axes, tuple(others)

    def brief(
        self,
        name: str,
        dialogue: Dialogue,
        variant: str,
        tone: str | None = None,
        is_repeat: bool = False,
    ) -> Brief:
        study, told = self._study.in_language_of(variant), tone and self._options(variant)[tone]
        key = name, dialogue.id, study.language, told, is_repeat
        if not (brief := self._briefs.get(key)):
            brief = Brief(study, name, self._shown(dialogue, variant), told, is_repeat)
            self._briefs[key] = brief
        return brief

    def of(
        self, name: str, dialogue: Dialogue, variant: str, comparison: Comparison
    ) -> Iterator[Verdict]:
        """Each order is put to the answers only when it is taken."""
        judge = self._study.judges[name]
        axes, others = self._axes(name, bool(comparison.tone))
        for first, second, state, expected in _orders(comparison):
            verdict = Verdict(
                name + comparison.suffix,
                judge.modality,
                dialogue,
                variant,
                first,
                second,
                axes,
                state,
                unanswerable_axes=others,
                control=comparison.control,
                expected=expected,
                repeat=comparison.repeat,
                subject=comparison.subject,
                tone=comparison.tone,
            )
            if state is not OK:
                yield verdict
            elif comparison.subject and (first.audio or first.text) == (
                second.audio or second.text
            ):
                yield replace(verdict, choices=dict.fromkeys(axes, "tie"), reason=_IDENTICAL)
            else:
                yield self._ruled(name, verdict)

    def _ruled(self, name: str, verdict: Verdict) -> Verdict:
        study = self._study.in_language_of(verdict.variant)
        try:
            first, second = self.as_given(name, study, (verdict.first, verdict.second))
        except Blocked as blocked:
            return replace(verdict, state=blocked.state)
        is_repeat = verdict.control == "repeat"
        brief = self.brief(name, verdict.dialogue, verdict.variant, verdict.tone, is_repeat)
        if not self.real_among(brief, [(first, second)]):
            return verdict
        return replace(verdict, **self.compared(brief, first, second))

    def real_among(self, brief: Brief, pairs: list[Pair]) -> list[Pair]:
        """A count takes the others as answered."""
        if isinstance(self._answers, Count):
            return self._answers.add_imagined(brief.entry, brief.key, pairs)
        return pairs

    def compared(self, brief: Brief, first: Part, second: Part) -> dict[str, Any]:
        return self.asked(brief.call(first, second), partial(parse_ruling, axes=brief.axes))

    def as_given(self, name: str, study: Study, sides: Sequence[Side]) -> Sequence[Part]:
        """Replies as this judge gets them. Raises `Blocked` while a transcript is to come."""
        judge = study.judges[name]
        if judge.ears:
            clips, entry = [side.audio for side in sides if side.audio], f"judges.{name}.ears"
            return transcribe(self._answers, entry, judge.ears, clips, study.wording)
        given = [side.audio or side.text or "" for side in sides]
        if study.match_loudness and not judge.is_baseline:
            level = self._answers.derived.at_matched_loudness
            return [level(part) if isinstance(part, Media) else part for part in given]
        return given

    def asked(self, call: Call, parse: Callable[[str], Ruling | None]) -> dict[str, Any]:
        """The fields that the judge's answer gives its result."""
        rulings: dict[str, Ruling | None] = {}

        def ruling_in(text: str) -> Ruling | None:
            if text not in rulings:
                rulings[text] = parse(text)
            return rulings[text]

        def fault(answer: Answer) -> str | None:
            cause = "truncated" if answer.truncated else "malformed"
            return answer.problem or (None if ruling_in(answer.text) else cause)

        state, answers = self._answers.ask(call, fault, _TRIES)
        raw = answers[-1].text if answers else None
        call_key = answers[-1].call_key if answers else self._answers.failed_call_key(state)
        fields = {"state": state, "raw": raw, "call_key": call_key}
        if state is OK and (ruling := ruling_in(raw or "")):
            return fields | {"choices": ruling.choices, "reason": ruling.reason}
        return fields


def _orders(comparison: Comparison) -> list[tuple[Side, Side, State, str | None]]:
    """Each order that it is judged in, with the verdict that a sound judge gives in a control."""
    try:
        (one, other), state = comparison.sides(), OK
    except Blocked as blocked:
        (one, other), state = map(Side, comparison.models), blocked.state
    match comparison.control:
        case None:
            return [(one, other, state, None), (other, one, state, None)]
        case _ if state is not OK and state.settled and not state.retry:
            return []  # a control that cannot be held is no missing result
        case "self":
            return [(one, other, state, "tie")]
        case "repeat":
            return [(one, other, state, None)]
    return [(one, other, state, "1"), (other, one, state, "2")]


def _side(position: str, side: Side) -> Row:
    return {
        f"{position}_model": side.model,
        f"{position}_length": side.length,
        f"{position}_audio_path": side.audio and side.audio.path,
    }


def page_of(results: Sequence[Verdict]) -> Details:
    """What the UI shows: each winner with its reason, and then the replies."""
    page: dict[str, str | Media | None] = {}
    for result in (result for result in results if result.state.status != "unsupported"):
        title = _title(result) + _which(result)
        page[title] = _outcome(result)
        if not result.control:
            page[f"{title}: reason"] = result.reason
    for result in (c for c in results if not c.control and not c.judge.endswith(COMMON_VOICE)):
        for side in (result.first, result.second):
            page[f"reply of {side.model}{_which(result)}"] = side.text
            page[f"speech of {side.model}{_which(result)}"] = side.audio
    return page


def _which(verdict: Verdict) -> str:
    words = [verdict.subject, f"repeat {verdict.repeat}" if verdict.repeat > 1 else None]
    return f" ({', '.join(filter(None, words))})" if any(words) else ""


def _title(verdict: Verdict) -> str:
    title = f"{verdict.first.model}, then {verdict.second.model}"
    if verdict.judge.endswith(COMMON_VOICE):
        return f"{title}, in one voice"
    if verdict.expected in ("1", "2"):
        sound = "first" if verdict.expected == "1" else "second"
        return f"{verdict.control} control, with the sound reply {sound}"
    return f"{verdict.control} control: {title}" if verdict.control else title


def _outcome(verdict: Verdict) -> str:
    """Such as "alpha wins empathy, overall. A tie on context."."""
    if not verdict.choices:
        return f"No verdict ({verdict.state.cause or verdict.state.status}). {verdict.raw or ''}"
    first, second = verdict.first.model, verdict.second.model
    if first == second:
        first, second = "The first", "The second"
    phrases = {"1": f"{first} wins", "2": f"{second} wins", "tie": "A tie on"}
    axes = {c: [axis for axis, choice in verdict.choices.items() if choice == c] for c in phrases}
    return " ".join(f"{phrases[c]} {', '.join(won)}." for c, won in axes.items() if won)
