"""Verdicts: what each judge made of each comparison, in both orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from emo_assets.calls.call import Answer, Call
from emo_assets.calls.state import OK, Blocked, State
from emo_assets.calls.transcribe import transcribe
from emo_assets.judging.questions import judge_request
from emo_assets.judging.verdicts import parse_ruling
from emo_assets.records import HUMAN, Media, Part, Sample
from emo_assets.stages.comparisons import COMMON_VOICE, Comparison, Comparisons, Side
from emo_assets.stages.outputs import Outputs
from emo_assets.stages.stage import (
    STATE_COLUMNS,
    Asset,
    Details,
    Materials,
    Probe,
    Row,
    Stage,
    Target,
    cell_row,
    content_of,
)
from emo_assets.study.schema import Study

# Those that an imported verdict has too.
VERDICT_COLUMNS = (
    "judge modality sample_id variant category axis rater first_model second_model verdict "
    "p_first:DOUBLE first_length:DOUBLE second_length:DOUBLE"
)
# A malformed reply gets one retry.
_TRIES = 2


@dataclass(frozen=True)
class Verdict:
    """One order of one pair, on every axis."""

    judge: str
    modality: str
    sample: Sample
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

    @property
    def facts(self) -> Sequence[object]:
        sides = [(s.model, s.text, content_of(s.audio)) for s in (self.first, self.second)]
        return self.judge, self.control, sides, self.choices, self.raw


class Verdicts(Stage[Verdict]):
    name = "verdicts"
    columns = (
        f"{VERDICT_COLUMNS} {STATE_COLUMNS} reason raw_reply first_audio_path second_audio_path "
        "control expected source"
    )
    published = (
        "SELECT DISTINCT judge, first_model, second_model, sample_id, variant FROM verdicts "
        "WHERE status = 'ok' AND control IS NULL"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self.comparisons = Comparisons(materials)

    @classmethod
    def assets(cls, study: Study) -> Iterator[Asset]:
        for name, judge in study.active_judges.items():
            models = {model for pair in study.pairs(judge) for model in pair} - {HUMAN}
            owners = study.places_under(f"judges.{name}")
            yield Asset(
                Target(cls.name, name=name),
                f"Both orders, on {judge.modality}: {judge.description}",
                [Target(Outputs.name, "respond", model) for model in sorted(models)],
                [*owners, "tts"] if judge.speaks_through_tts else owners,
            )

    def cells(self, target: Target, sample: Sample, variant: str, write: bool) -> list[Verdict]:
        judge = self._study.judges[target.name]
        rubric = self._study.rubric_axes(judge.rubric)
        axes = tuple(self._study.axes(judge))
        others = tuple(a for a in rubric if a not in axes and getattr(rubric[a], judge.modality))
        verdicts = []
        for comparison in self.comparisons.before(judge, sample, variant, write):
            for first, second, state, expected in _orders(comparison):
                verdict = Verdict(
                    target.name + comparison.suffix,
                    judge.modality,
                    sample,
                    variant,
                    first,
                    second,
                    axes,
                    state,
                    unanswerable_axes=others,
                    control=comparison.control,
                    expected=expected,
                )
                verdicts.append(self._ruled(target.name, verdict) if state is OK else verdict)
        return verdicts

    def rows(self, cells: Sequence[Verdict]) -> Iterator[Row]:
        for cell in cells:
            call = cell_row(cell) | _side("first", cell.first) | _side("second", cell.second)
            call |= {
                "judge": cell.judge,
                "modality": cell.modality,
                "category": cell.sample.category,
                "rater": cell.rater,
                "control": cell.control,
                "expected": cell.expected,
                "source": "people" if cell.rater else "study",
            }
            answer = {"reason": cell.reason, "raw_reply": cell.raw}
            for axis in cell.axes:
                yield call | answer | {"axis": axis, "verdict": cell.choices.get(axis)}
            for axis in cell.unanswerable_axes:
                yield call | {"axis": axis, "status": "unsupported", "cause": None, "detail": None}

    def details(self, cells: Sequence[Verdict]) -> Details:
        details: dict[str, str | Media | None] = {}
        for cell in (cell for cell in cells if cell.state.status != "unsupported"):
            title = _title(cell)
            details[title] = _outcome(cell)
            if not cell.control:
                details[f"{title}: reason"] = cell.reason
        for cell in (c for c in cells if not c.control and not c.judge.endswith(COMMON_VOICE)):
            for side in (cell.first, cell.second):
                details[f"reply of {side.model}"] = side.text
                details[f"speech of {side.model}"] = side.audio
        return details

    def result_key(self, cell: Verdict) -> tuple[str, ...] | None:
        if cell.control:
            return None
        return cell.judge, cell.first.model, cell.second.model, cell.sample.id, cell.variant

    def notices(self, cells: Sequence[Verdict]) -> Iterator[str]:
        for name, judge in self._study.active_judges.items():
            if not self._study.pairs(judge):
                yield f"judges.{name} has no pair to judge. Check the models' outputs."

    def probes(self, sample: Sample) -> Iterator[Probe]:
        for name, judge in self._study.active_judges.items():
            variant, comparison = self.comparisons.any_ready(judge, sample)
            about = f"{judge.modality} in, a verdict out ({' against '.join(comparison.models)})"
            yield Probe(name, about, partial(self._probe, name, sample, variant, comparison))

    def _probe(self, name: str, sample: Sample, variant: str, comparison: Comparison) -> State:
        first, second, state, _ = _orders(comparison)[0]
        modality = self._study.judges[name].modality
        verdict = Verdict(name, modality, sample, variant, first, second, (), state)
        return self._ruled(name, verdict).state if state is OK else state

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

        call = Call(f"judges.{name}", judge.engine, request)
        state, answers = self._answers.ask(call, fault, _TRIES)
        raw = answers[-1].text if answers else None
        if state is OK and (ruling := parse_ruling(raw or "", axes)):
            return replace(verdict, choices=ruling.choices, reason=ruling.reason, raw=raw)
        return replace(verdict, state=state, raw=raw)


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
    length = side.audio.seconds if side.audio else len(side.text) if side.text else None
    return {
        f"{position}_model": side.model,
        f"{position}_length": length,
        f"{position}_audio_path": side.audio and side.audio.path,
    }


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
