"""Scores: what a judge makes of one reply alone, from 1 to 5 on each axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from emo_assets.calls.call import Call
from emo_assets.calls.state import OK, Blocked, State
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.comparisons import Side, as_judged
from emo_assets.pipeline.judge.control_draw import ControlDraw
from emo_assets.pipeline.judge.parsing import parse_scores
from emo_assets.pipeline.judge.rulings import Rulings
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.pipeline.stage import (
    STATE_COLUMNS,
    Asset,
    AssetSpec,
    Details,
    Materials,
    Probe,
    Row,
    Stage,
    content_of,
    result_row,
)
from emo_assets.providers.asking import Assessment
from emo_assets.records import HUMAN, Dialogue, Media, Part, Request, transcript
from emo_assets.study.entries import Judge
from emo_assets.study.schema import Study
from emo_assets.study.wording import as_scored


@dataclass(frozen=True)
class Score:
    """Of one reply, on every axis."""

    judge: str
    modality: str
    dialogue: Dialogue
    variant: str
    reply: Side
    axes: tuple[str, ...]
    state: State = OK
    repeat: int = 1
    choices: dict[str, str] = field(default_factory=dict)
    reason: str | None = None
    raw: str | None = None
    call_key: str | None = None
    control: str | None = None
    # In a control: whether this is the reply that should get the higher score.
    is_sound: bool | None = None
    rater: str | None = None

    @property
    def facts(self) -> Sequence[object]:
        reply = self.reply.model, self.reply.text, content_of(self.reply.audio)
        return self.judge, self.control, reply, self.choices, self.raw


class Scores(Stage[Score]):
    name = "scores"
    columns = (
        "judge TEXT, modality TEXT, model TEXT, sample_id TEXT, variant TEXT, axis TEXT, "
        f"repeat BIGINT, rater TEXT, {STATE_COLUMNS}, score DOUBLE, length DOUBLE, reason TEXT, "
        "raw_reply TEXT, call_key TEXT, audio_path TEXT, control TEXT, is_sound BOOLEAN"
    )
    published = (
        "SELECT DISTINCT judge, model, sample_id, variant FROM scores "
        "WHERE status = 'ok' AND control IS NULL"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._outputs, self._rulings = materials.stage(Outputs), Rulings(materials)
        self._comparisons = materials.stage(Verdicts).comparisons
        self._draw = ControlDraw(materials)

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        for name, judge in study.judges_that("score").items():
            models = sorted(set(study.candidates(judge.modality)) - {HUMAN})
            entries = study.entries_under(f"judges.{name}")
            yield AssetSpec(
                Asset(cls.name, name=name),
                f"Each reply from 1 to 5, on {judge.modality}: {judge.description}",
                [Asset(Outputs.name, "respond", model) for model in models],
                [*entries, "tts"] if judge.speaks_through_tts else entries,
            )

    def results(self, asset: Asset, dialogue: Dialogue, variant: str, write: bool) -> list[Score]:
        name, judge = asset.name, self._study.judges[asset.name]
        if variant not in self._study.judged_variants(judge) or not dialogue.takes("respond"):
            return []
        scores = []
        for model in self._study.candidates(judge.modality):
            for repeat in range(1, self._study.repeats(model) + 1):
                scores.append(self._of_reply(name, model, dialogue, variant, repeat))
        for kind in self._draw.kinds(name, (dialogue.id, variant), write) if judge.controls else []:
            scores += self._control(name, kind, dialogue, variant)
        return scores

    def _blank(self, name: str, dialogue: Dialogue, variant: str, reply: Side) -> Score:
        judge = self._study.judges[name]
        return Score(name, judge.modality, dialogue, variant, reply, tuple(self._study.axes(judge)))

    def _of_reply(
        self, name: str, model: str, dialogue: Dialogue, variant: str, repeat: int = 1
    ) -> Score:
        blank = replace(self._blank(name, dialogue, variant, Side(model)), repeat=repeat)
        output = self._outputs.output(model, "respond", dialogue, variant, repeat)
        try:
            [reply] = as_judged([output], blank.modality)
        except Blocked as blocked:
            return replace(blank, state=blocked.state)
        return self._scored(replace(blank, reply=reply))

    def _control(self, name: str, kind: str, dialogue: Dialogue, variant: str) -> list[Score]:
        """Two calls, neither of which shows the other's reply."""
        blank = replace(self._blank(name, dialogue, variant, Side(HUMAN)), control=kind)
        try:
            sides = self._comparisons.of_the_pool(self._study.judges[name], kind, dialogue, variant)
        except Blocked as blocked:
            # A control that cannot be held is no missing result.
            is_lost = blocked.state.settled and not blocked.state.retry
            return [] if is_lost else [replace(blank, state=blocked.state)]
        both = zip(sides, (True, False), strict=True)
        return [self._scored(replace(blank, reply=side, is_sound=sound)) for side, sound in both]

    def _scored(self, score: Score) -> Score:
        study = self._study.in_language_of(score.variant)
        try:
            [reply] = self._rulings.as_given(score.judge, study, [score.reply])
        except Blocked as blocked:
            return replace(score, state=blocked.state)
        dialogue = self._materials.shown(score.dialogue, score.variant)
        request = _request(study, study.judges[score.judge], dialogue, reply)
        parse = partial(parse_scores, axes=score.axes)
        call = Call(f"judges.{score.judge}", study.judges[score.judge].engine, request)
        return replace(score, **self._rulings.asked(call, parse))

    def rows(self, results: Sequence[Score]) -> Iterator[Row]:
        for score in results:
            reply, row = score.reply, result_row(score) | {"raw_reply": score.raw}
            for name in ("judge", "modality", "repeat", "rater", "reason", "call_key"):
                row[name] = getattr(score, name)
            row |= {"model": reply.model, "control": score.control, "is_sound": score.is_sound}
            row |= {"length": reply.length, "audio_path": reply.audio and reply.audio.path}
            for axis in score.axes:
                given = score.choices.get(axis)
                yield row | {"axis": axis, "score": given and float(given)}

    def details(self, results: Sequence[Score]) -> Details:
        page: dict[str, str | Media | None] = {}
        for score in (score for score in results if score.state.status != "unsupported"):
            title = score.reply.model + (f", repeat {score.repeat}" if score.repeat > 1 else "")
            if score.control:
                title = f"{score.control} control, the {'sound' if score.is_sound else 'worse'} one"
            given = ", ".join(f"{axis} {value}" for axis, value in score.choices.items())
            page[title] = given or f"No score ({score.state.cause}). {score.raw or ''}"
            if not score.control:
                page |= {f"{title}: reason": score.reason, f"reply of {title}": score.reply.text}
                page[f"speech of {title}"] = score.reply.audio
        return page

    def result_key(self, result: Score) -> tuple[str, ...] | None:
        if result.control or result.repeat > 1:
            return None
        return result.judge, result.reply.model, result.dialogue.id, result.variant

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        for name, judge in self._study.judges_that("score").items():
            about = f"{judge.modality} in, scores out"
            yield Probe(name, about, partial(self._probe, name, dialogue))

    def _probe(self, name: str, dialogue: Dialogue) -> State:
        """On the dataset's reply, which needs no model."""
        judge, variant = self._study.judges[name], self._study.variants[0]
        own = Side(HUMAN, dialogue.reply or self._study.wording.small_talk)
        try:
            reply, _ = self._comparisons.voiced_for(judge.modality, (own, own), variant)
        except Blocked as blocked:
            return blocked.state
        return self._scored(self._blank(name, dialogue, variant, reply)).state


def _request(study: Study, judge: Judge, dialogue: Dialogue, reply: Part) -> Request:
    axes, lines = study.axes(judge), []
    for name, axis in axes.items():
        wording = as_scored(getattr(axis, "text" if judge.ears else judge.modality))
        anchors = "; ".join(f"{score} = {text}" for score, text in axis.anchored.items())
        lines.append(f"- {name}: {wording} ({anchors})")
    values = {"rubric": "\n".join(lines), "situation": dialogue.situation, "reply": reply}
    values["dialogue"] = transcript(dialogue.turns_for("respond"))
    template = study.prompt(judge, "score")
    return judge.engine.score_request(
        Assessment(template, values, list(axes), judge.request_options)
    )
