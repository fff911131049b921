"""Outputs: what each model made of each artifact."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from emo_assets.calls.answers import needs_speech, needs_text
from emo_assets.calls.call import Answer, Call, Phase
from emo_assets.calls.speech import read_aloud, transcribe
from emo_assets.calls.state import OK, UNSUPPORTED, WAITING, Blocked, State, impossible
from emo_assets.pipeline.answer.imported import ImportedOutputs
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import (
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
from emo_assets.pool.labels import parse_label
from emo_assets.providers.asking import Question
from emo_assets.records import HUMAN, UNPARSED, Media, Part, Request, Sample, digest
from emo_assets.study.entries import Model
from emo_assets.study.schema import Study


@dataclass(frozen=True)
class Output:
    model: str
    task: str
    sample: Sample
    variant: str
    repeat: int
    state: State
    text: str | None = None
    label: str | None = None
    audio: Media | None = None
    truncated: bool = False
    heard: str | None = None
    reasoning: str | None = None
    call_key: str | None = None

    @property
    def facts(self) -> Sequence[object]:
        return self.text, self.label, content_of(self.audio), self.truncated

    @property
    def shown(self) -> Details:
        return {
            "reply": self.text,
            "spoken reply": self.audio,
            "label": self.label,
            "cut off by the token limit": self.truncated or None,
            "reasoning": self.reasoning,
        }


class Outputs(Stage[Output]):
    name = "outputs"
    columns = (
        f"model TEXT, task TEXT, sample_id TEXT, variant TEXT, {STATE_COLUMNS}, text TEXT, "
        "label TEXT, audio_path TEXT, audio_seconds DOUBLE, is_truncated BOOLEAN, heard TEXT, "
        "reasoning TEXT, repeat BIGINT, call_key TEXT"
    )
    published = "SELECT model, task, sample_id, variant FROM outputs WHERE status = 'ok'"

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._artifacts = materials.stage(Artifacts)
        self._imported = ImportedOutputs(self._study, materials.store)
        self._settled: dict[tuple[str, str, str, str, int], Output] = {}

    @classmethod
    def assets(cls, study: Study) -> Iterator[Asset]:
        for name, model in study.active_models.items():
            owners = study.places_under(f"models.{name}")
            for task in filter(model.does, study.tasks):
                parents = [Target(Artifacts.name, task)]
                yield Asset(Target(cls.name, task, name), model.description, parents, owners)

    def cells(self, target: Target, sample: Sample, variant: str, write: bool) -> list[Output]:
        repeats = range(1, self._study.repeats(target.name) + 1)
        return [self.output(target.name, target.task, sample, variant, n) for n in repeats]

    def rows(self, cells: Sequence[Output]) -> Iterator[Row]:
        for cell in (*cells, *self._human_outputs()):
            yield cell_row(cell) | {
                "model": cell.model,
                "task": cell.task,
                "text": cell.text,
                "label": cell.label,
                "audio_path": cell.audio and cell.audio.path,
                "audio_seconds": cell.audio and cell.audio.seconds,
                "is_truncated": cell.truncated,
                "heard": cell.heard,
                "reasoning": cell.reasoning,
                "repeat": cell.repeat,
                "call_key": cell.call_key,
            }

    def details(self, cells: Sequence[Output]) -> Details:
        first = cells[0]
        if first.state is UNSUPPORTED:
            return {}
        details = {
            f"{name}, repeat {cell.repeat}" if len(cells) > 1 else name: value
            for cell in cells
            for name, value in cell.shown.items()
        }
        stimulus = self._artifacts.artifact(first.sample, first.task, first.variant)
        return {
            **details,
            "true category": " or ".join(first.sample.gold_labels),
            "heard": first.heard,
            **stimulus.shown,
        }

    def result_key(self, cell: Output) -> tuple[str, ...] | None:
        return None if cell.repeat > 1 else (cell.model, cell.task, cell.sample.id, cell.variant)

    def notices(self, cells: Sequence[Output]) -> Iterator[str]:
        texts = defaultdict(list)
        for cell in cells:
            if cell.task == "respond" and cell.text and self._study.repeats(cell.model) > 1:
                texts[cell.model, cell.sample.id, cell.variant].append(cell.text)
        drawn = {key: len(set(found)) for key, found in texts.items() if len(found) > 1}
        varied = {model for (model, _, _), n_distinct in drawn.items() if n_distinct > 1}
        for model in sorted({model for model, _, _ in drawn} - varied):
            yield f"models.{model} gave the same reply in every repeat. Have it sample in `params`."

    def probes(self, sample: Sample) -> Iterator[Probe]:
        """A call for each modality in. One is a reply, for the judges; the others are cheaper."""
        for name, model in self._study.active_models.items():
            if not (tasks := sorted(filter(model.does, self._study.tasks))):
                continue
            first_of_each: dict[str, str] = {}
            for variant in self._study.variants:
                if self._study.takes(name, variant) and model.engine.MAKES_CALLS:
                    first_of_each.setdefault(self._study.variant(variant).modality, variant)
            variants = list(first_of_each.values())
            # A model that speaks must also show that it can keep from speaking.
            if len(variants) == 1 and model.speaks and len(tasks) > 1:
                variants *= 2
            for index, variant in enumerate(variants):
                is_reply = index == 0 or (
                    model.engine.needs_audio and self._study.variant(variant).modality != "audio"
                )
                task = tasks[-1] if is_reply else tasks[0]
                gives = "speech" if task == "respond" and model.speaks else "text"
                about = (
                    f"{self._study.variant(variant).modality} in, {gives} out ({task}, {variant})"
                )
                yield Probe(name, about, partial(self._probe, name, task, sample, variant))

    def _probe(self, name: str, task: str, sample: Sample, variant: str) -> State:
        stimulus = self._artifacts.artifact(sample, task, variant, write=True).state
        return self.output(name, task, sample, variant).state if stimulus is OK else stimulus

    def output(self, name: str, task: str, sample: Sample, variant: str, repeat: int = 1) -> Output:
        """A model with fewer repeats than `repeat` starts again at its first."""
        repeat = (repeat - 1) % self._study.repeats(name) + 1
        key = (name, task, sample.id, variant, repeat)
        output = self._settled.get(key) or self._look_up(name, task, sample, variant, repeat)
        if output.state.settled:
            self._settled[key] = output
        return output

    def _human_outputs(self) -> Iterator[Output]:
        for sample in self._materials.samples.values() if "respond" in self._study.tasks else []:
            for variant in self._study.variants:
                yield self.output(HUMAN, "respond", sample, variant)

    def _look_up(self, name: str, task: str, sample: Sample, variant: str, repeat: int) -> Output:
        made = partial(Output, name, task, sample, variant, repeat)
        if name == HUMAN:
            recording = sample.turns[-1].audio if self._study.uses_recordings else None
            speech = self._materials.recordings.media(recording) if recording else None
            return made(OK, sample.reply, audio=speech)
        if not self._study.takes(name, variant):
            return made(UNSUPPORTED)
        model = self._study.models[name]
        heard = None
        try:
            if not model.engine.MAKES_CALLS:
                state, answer = self._imported.reply(name, model, task, sample, variant)
            else:
                stimulus = self._stimulus(sample, task, variant)
                if model.ears and isinstance(stimulus, Media) and stimulus.kind == "audio":
                    owner = f"models.{name}.ears"
                    stimulus = heard = transcribe(
                        self._answers, owner, model.ears, [stimulus], self._study.wording
                    )[0]
                request = self._request(model, task, sample, variant, stimulus)
                if repeat > 1:
                    request = replace(request, options={**request.options, "repeat": repeat})
                state, answer = self._reply(name, model, request)
        except Blocked as blocked:
            is_refused = task == "classify" and blocked.state.cause == "refused"
            label, call_key = (
                UNPARSED if is_refused else None,
                self._answers.failed_call_key(blocked.state),
            )
            return made(blocked.state, label=label, heard=heard, call_key=call_key)
        label = self._label(state, answer) if task == "classify" else None
        speech = answer.audio if state is OK and task == "respond" and model.speaks else None
        text = None if answer.problem == "server_error" else answer.text or None
        reasoning = answer.reasoning or None
        return made(state, text, label, speech, answer.truncated, heard, reasoning, answer.call_key)

    def _label(self, state: State, answer: Answer) -> str | None:
        if state is OK:
            return parse_label(answer.text, self._materials.categories)
        # A refusal is scored wrong, or a model could raise its accuracy by declining.
        return None if answer.problem in ("malformed", "server_error", "damaged") else UNPARSED

    def _stimulus(self, sample: Sample, task: str, variant: str) -> Part:
        artifact = self._artifacts.artifact(sample, task, variant)
        if artifact.content is not None and artifact.may_be_sent:
            return artifact.content
        lost = impossible("no_stimulus", artifact.state.detail)
        raise Blocked(lost if artifact.state.settled else WAITING)

    def _request(
        self, model: Model, task: str, sample: Sample, variant: str, stimulus: Part
    ) -> Request:
        own = self._study.variant(variant)
        usual = self._study.prompt(model, task, is_utterance=len(sample.turns) == 1)
        template = own.prompts.get(task, usual)
        situation = ""
        if own.was_spoken and self._study.audio_situation and sample.situation:
            situation = self._study.wording.heading(sample.situation)
            if "{situation}" not in template:
                template = template.replace("{dialogue}", "{situation}{dialogue}")
        want_audio = task == "respond" and model.speaks and not model.voice
        values = {"dialogue": stimulus, "situation": situation}
        categories = list(self._materials.categories)
        if own.shuffles_categories:
            categories.sort(key=partial(digest, self._study.seed, sample.id))
        described = {name: self._study.description(name) or name for name in categories}
        values["categories"] = ", ".join(described)
        values["descriptions"] = "\n".join(f"- {name}: {text}" for name, text in described.items())
        question = Question(
            task,
            template,
            values,
            described,
            want_audio,
            model.request_options,
            ask_for_speech=self._study.prompt(model, "ask_for_speech"),
            small_talk=self._study.wording.small_talk,
        )
        request = model.engine.model_request(question)
        if request is None:
            raise Blocked(UNSUPPORTED)
        return request

    def _reply(self, name: str, model: Model, request: Request) -> tuple[State, Answer]:
        def fault(answer: Answer) -> str | None:
            return needs_text(answer) or (needs_speech(answer) if request.want_audio else None)

        state, answers = self._answers.ask(Call(f"models.{name}", model.engine, request), fault)
        if not answers:
            raise Blocked(state)
        if state is not OK:
            # The first text stands until a retry brings text and speech together.
            written = next((answer for answer in answers if not needs_text(answer)), None)
            if written is None:
                return state, answers[-1]
            return replace(state, status="no_audio", cause=needs_speech(written)), written
        if request.task == "respond" and model.voice:
            owner = f"models.{name}.voice"
            call = read_aloud(self._study, owner, model.voice, answers[-1].text, phase=Phase.VOICE)
            state, spoken = self._answers.ask(call, needs_speech)
            if state is not OK:
                status = "pending" if state.status == "pending" else "no_audio"
                return replace(state, status=status), answers[-1]
            return OK, replace(answers[-1], audio=self._answers.derived.as_wav(spoken[-1].audio))
        return OK, answers[-1]
