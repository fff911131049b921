"""Verdicts: each pair of replies in both orders, and the controls beside them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from emo_assets.audio import Clip, load_clip
from emo_assets.judging import controls
from emo_assets.judging.questions import judge_request
from emo_assets.judging.verdicts import parse_ruling
from emo_assets.records import HUMAN, Media, Part, Sample, digest
from emo_assets.steps.answers import Answers, needs_speech
from emo_assets.steps.cells import (
    OK,
    UNSUPPORTED,
    WAITING,
    Answer,
    Blocked,
    Call,
    Output,
    Side,
    State,
    Verdict,
)
from emo_assets.steps.speech import ASK_STAGE, derived_clip, speech_call, transcribe
from emo_assets.study.schema import Study
from emo_assets.study.variants import VARIANTS

COMMON_VOICE = "+common-voice"
# A malformed reply gets one retry.
_TRIES = 2

Sides = tuple[Side, Side]


@dataclass(frozen=True)
class _Comparison:
    """Two replies to be judged. In a control, the first is the sound one."""

    models: tuple[str, str]
    sides: Callable[[], Sides]
    control: str | None = None
    suffix: str = ""


def sides_of(outputs: Sequence[Output], modality: str) -> Sides:
    """The replies as a judge gets them. A judge of speech is never given text instead."""
    states = [output.state for output in outputs]
    if any(state.status == "unsupported" for state in states):
        raise Blocked(UNSUPPORTED)
    if any(state.status == "failed" and state.settled for state in states):
        raise Blocked(State("failed", "no_reply"))
    if modality == "audio" and any(s.status == "no_audio" and s.settled for s in states):
        raise Blocked(State("no_audio", "no_reply"))
    usable = ("ok",) if modality == "audio" else ("ok", "no_audio")
    if any(state.status not in usable for state in states):
        raise Blocked(WAITING)
    if modality == "text" and not all(output.text for output in outputs):
        raise Blocked(UNSUPPORTED)  # imported speech that came without its text
    first, second = (
        Side(o.model, o.text, o.audio if modality == "audio" else None) for o in outputs
    )
    return first, second


class Panel:
    def __init__(
        self,
        study: Study,
        samples: Sequence[Sample],
        answers: Answers,
        output: Callable[[str, str, Sample, str], Output],
    ) -> None:
        self._study = study
        self._answers = answers
        self._output = output
        self._strangers = controls.Strangers(samples, study.seed)

    def replies(self, pair: Sequence[str], sample: Sample, variant: str, modality: str) -> Sides:
        return sides_of([self._output(name, "respond", sample, variant) for name in pair], modality)

    def verdicts(self, name: str, sample: Sample, variant: str) -> list[Verdict]:
        judge = self._study.judges[name]
        rubric = self._study.rubric_axes(judge.rubric)
        axes = tuple(self._study.axes(judge))
        others = tuple(a for a in rubric if a not in axes and getattr(rubric[a], judge.modality))
        verdicts = []
        for comparison in self._comparisons(name, sample, variant):
            control = comparison.control
            try:
                sides, state = comparison.sides(), OK
            except Blocked as blocked:
                sides = Side(comparison.models[0]), Side(comparison.models[1])
                state = blocked.state
            if control and state is not OK and state.settled and not state.retry:
                continue  # a control that cannot be held is no missing result
            orders = [(sides, "1"), (sides[::-1], "2")]
            if control in ("self", "repeat"):
                orders = [(sides, "tie" if control == "self" else "")]
            for (first, second), expected in orders:
                verdict = Verdict(
                    name + comparison.suffix,
                    judge.modality,
                    sample,
                    variant,
                    first,
                    second,
                    axes,
                    state,
                    unanswerable_axes=others,
                    control=control,
                    expected=(control and expected) or None,
                )
                verdicts.append(self._ruled(name, verdict) if state is OK else verdict)
        return verdicts

    def _comparisons(self, name: str, sample: Sample, variant: str) -> Iterator[_Comparison]:
        judge = self._study.judges[name]
        pairs = self._study.pairs(judge)
        replies = partial(self.replies, sample=sample, variant=variant, modality=judge.modality)
        for pair in pairs:
            yield _Comparison(pair, partial(replies, pair))
            if judge.common_voice:
                revoiced = partial(self._in_common_voice, partial(replies, pair))
                yield _Comparison(pair, revoiced, suffix=COMMON_VOICE)
        seed = self._study.seed
        modality = VARIANTS[variant].modality
        playable = [
            pair
            for pair in pairs
            if all(m == HUMAN or modality in self._study.models[m].inputs for m in pair)
        ]
        for kind in controls.chosen_controls(judge, seed, sample.id, variant) if pairs else []:
            if kind == "mismatch":
                if stranger := self._strangers.of(sample, variant):
                    sides = Side(HUMAN, sample.reply), Side("stranger", stranger.reply)
                    given = partial(self._voiced_for, judge.modality, sides)
                    yield _Comparison((HUMAN, "stranger"), given, kind)
            elif playable:
                pair = min(playable, key=lambda p: digest(seed, sample.id, variant, sorted(p)))
                if kind == "repeat":
                    yield _Comparison(pair, partial(replies, pair), kind)
                else:
                    model = min(pair, key=lambda m: digest(seed, sample.id, variant, m))
                    altered = partial(self._against_itself, kind, partial(replies, (model, model)))
                    yield _Comparison((model, model), altered, kind)

    def _in_common_voice(self, replies: Callable[[], Sides]) -> Sides:
        sides = replies()
        if not all(side.text for side in sides):
            raise Blocked(UNSUPPORTED)
        return self._voiced_for("audio", sides)

    def _voiced_for(self, modality: str, sides: Sides) -> Sides:
        if modality == "text":
            return sides
        calls = [speech_call(self._study, "tts", self._study.tts, s.text or "") for s in sides]
        first, second = self._answers.require_all(calls, needs_speech)
        return replace(sides[0], audio=first.audio), replace(sides[1], audio=second.audio)

    def _against_itself(self, kind: str, replies: Callable[[], Sides]) -> Sides:
        side, _ = replies()
        if kind == "self":
            return side, side
        if side.audio is None:
            return side, replace(side, text=controls.pad_text(side.text or ""))
        alter = controls.pad_speech if kind == "padded" else controls.degrade
        return side, replace(side, audio=self._altered(side.audio, kind, alter))

    def _altered(self, speech: Media, kind: str, alter: Callable[[Clip], Clip]) -> Media:
        recipe = (kind, speech.sha256)
        return derived_clip(self._answers.store, recipe, lambda: alter(load_clip(speech.path)))

    def _ruled(self, name: str, verdict: Verdict) -> Verdict:
        judge = self._study.judges[name]
        axes = self._study.axes(judge)
        sides = verdict.first, verdict.second
        shown: Sequence[Part] = [side.audio or side.text or "" for side in sides]
        if judge.ears:
            clips = [side.audio for side in sides if side.audio]
            try:
                shown = transcribe(self._answers, f"judges.{name}.ears", judge.ears, clips)
            except Blocked as blocked:
                return replace(verdict, state=blocked.state)
        request = judge_request(self._study, judge, verdict.sample, *shown)
        if verdict.control == "repeat":
            request = replace(request, options={**request.options, "repeat": 1})

        def fault(answer: Answer) -> str | None:
            cause = "truncated" if answer.truncated else "malformed"
            return answer.problem or (None if parse_ruling(answer.text, axes) else cause)

        call = Call(f"judges.{name}", judge.engine, request, stage=ASK_STAGE)
        state, answers = self._answers.ask(call, fault, _TRIES)
        raw = answers[-1].text if answers else None
        if state is OK and (ruling := parse_ruling(raw or "", axes)):
            return replace(verdict, choices=ruling.choices, reason=ruling.reason, raw=raw)
        return replace(verdict, state=state, raw=raw)
