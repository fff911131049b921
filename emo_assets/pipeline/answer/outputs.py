"""Outputs: what each model made of each artifact."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from emo_assets.calls.answers import needs_speech, needs_text
from emo_assets.calls.call import Answer, Call, Phase
from emo_assets.calls.speech import read_aloud, transcribe
from emo_assets.calls.state import OK, UNSUPPORTED, Blocked, State
from emo_assets.pipeline.answer.fitted import FittedHeads, fitted_on
from emo_assets.pipeline.answer.imported import ImportedOutputs
from emo_assets.pipeline.answer.questions import Questions
from emo_assets.pipeline.render.artifacts import Artifacts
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
from emo_assets.pool.labels import category_in
from emo_assets.records import HUMAN, UNPARSED, Dialogue, Media, Request
from emo_assets.study.schema import Study


@dataclass
class Output:
    model: str
    task: str
    dialogue: Dialogue
    variant: str
    repeat: int
    state: State
    text: str | None = None
    # Finding a label is slow, and most looks at an output need none.
    find_label: Callable[[], str | None] | None = field(default=None, compare=False)
    audio: Media | None = None
    truncated: bool = False
    heard: str | None = None
    reasoning: str | None = None
    call_key: str | None = None

    @cached_property
    def label(self) -> str | None:
        return self.find_label() if self.find_label else None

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
        self._fitted = FittedHeads(materials, self._artifacts)
        self._category_names = cache(materials.options)
        self._questions = Questions(materials)

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        for name, model in study.active_models.items():
            entries = study.entries_under(f"models.{name}")
            for task in filter(model.does, study.tasks):
                asset, parents = Asset(cls.name, task, name), [Asset(Artifacts.name, task)]
                also_needs = fitted_on(study) if model.engine.IS_FITTED else {}
                yield AssetSpec(asset, model.description, parents, entries, also_needs)

    def results(self, asset: Asset, dialogue: Dialogue, variant: str, write: bool) -> list[Output]:
        repeats = range(1, self._study.repeats(asset.name) + 1)
        return [self.output(asset.name, asset.task, dialogue, variant, n) for n in repeats]

    def rows(self, results: Sequence[Output]) -> Iterator[Row]:
        for result in (*results, *self._human_outputs()):
            yield result_row(result) | {
                "model": result.model,
                "task": result.task,
                "text": result.text,
                "label": result.label,
                "audio_path": result.audio and result.audio.path,
                "audio_seconds": result.audio and result.audio.seconds,
                "is_truncated": result.truncated,
                "heard": result.heard,
                "reasoning": result.reasoning,
                "repeat": result.repeat,
                "call_key": result.call_key,
            }

    def details(self, results: Sequence[Output]) -> Details:
        first = results[0]
        if first.state is UNSUPPORTED:
            return {}
        details = {
            f"{name}, repeat {result.repeat}" if len(results) > 1 else name: value
            for result in results
            for name, value in result.shown.items()
        }
        stimulus = self._artifacts.artifact(first.dialogue, first.task, first.variant)
        return {
            **details,
            "true category": " or ".join(first.dialogue.gold_labels),
            "tone": self._study.variant(first.variant).tone,
            "heard": first.heard,
            **stimulus.shown,
        }

    def result_key(self, result: Output) -> tuple[str, ...] | None:
        return (
            None
            if result.repeat > 1
            else (result.model, result.task, result.dialogue.id, result.variant)
        )

    def notices(self, results: Iterable[Output]) -> Iterator[str]:
        repeated = {name for name, model in self._study.active_models.items() if model.repeats > 1}
        texts = defaultdict(list)
        for result in results if repeated else []:
            if result.task == "respond" and result.text and result.model in repeated:
                texts[result.model, result.dialogue.id, result.variant].append(result.text)
        drawn = {key: len(set(found)) for key, found in texts.items() if len(found) > 1}
        varied = {model for (model, _, _), n_distinct in drawn.items() if n_distinct > 1}
        for model in sorted({model for model, _, _ in drawn} - varied):
            yield f"models.{model} gave the same reply in every repeat. Have it sample in `params`."

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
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
                yield Probe(name, about, partial(self._probe, name, task, dialogue, variant))

    def _probe(self, name: str, task: str, dialogue: Dialogue, variant: str) -> State:
        stimulus = self._artifacts.artifact(dialogue, task, variant, write=True).state
        if stimulus is not OK:
            return stimulus
        if self._study.models[name].engine.IS_FITTED:
            return self._fitted.state_of_encoding(name, dialogue, variant)
        return self.output(name, task, dialogue, variant).state

    def output(
        self, name: str, task: str, dialogue: Dialogue, variant: str, repeat: int = 1
    ) -> Output:
        """A model with fewer repeats than `repeat` starts again at its first."""
        repeat = (repeat - 1) % self._study.repeats(name) + 1
        key = (name, task, dialogue.id, variant, repeat)
        if not (output := self._materials.memory.recall(key)):
            output = self._look_up(name, task, dialogue, variant, repeat)
            self._materials.memory.keep(key, output, is_final=output.state.settled)
        return output

    def _human_outputs(self) -> Iterator[Output]:
        for dialogue in (
            self._materials.dialogues.values() if "respond" in self._study.tasks else []
        ):
            for variant in self._study.variants:
                yield self.output(HUMAN, "respond", dialogue, variant)

    def _look_up(
        self, name: str, task: str, dialogue: Dialogue, variant: str, repeat: int
    ) -> Output:
        made = partial(Output, name, task, dialogue, variant, repeat)
        if not self._study.takes(name, variant) or not dialogue.takes(task):
            return made(UNSUPPORTED)
        if name == HUMAN:
            turn = self._materials.shown(dialogue, variant).reply_turn
            if not turn.text:
                return made(UNSUPPORTED)
            recording = turn.audio if self._study.uses_recordings else None
            try:
                return made(
                    OK,
                    turn.text,
                    audio=self._materials.recordings.media(recording) if recording else None,
                )
            except Blocked as blocked:
                return made(blocked.state)
        study = self._study.in_language_of(variant)
        model, heard = study.models[name], None
        try:
            if not model.engine.MAKES_CALLS:
                state, answer = self._imported.reply(name, model, task, dialogue, variant)
            elif model.engine.IS_FITTED:
                state, answer = OK, self._fitted.reply(name, dialogue, variant)
            else:
                artifact = self._artifacts.artifact(dialogue, task, variant)
                stimulus = artifact.to_send()
                if model.ears and isinstance(stimulus, Media) and stimulus.kind == "audio":
                    entry = f"models.{name}.ears"
                    stimulus = heard = transcribe(
                        self._answers, entry, model.ears, [stimulus], study.wording
                    )[0]
                request = self._questions.request(model, artifact, stimulus)
                if repeat > 1:
                    request = replace(request, options={**request.options, "repeat": repeat})
                state, answer = self._reply(study, name, request)
        except Blocked as blocked:
            is_refused = task == "classify" and blocked.state.cause == "refused"
            label = (lambda: UNPARSED) if is_refused else None
            call_key = self._answers.failed_call_key(blocked.state)
            return made(blocked.state, find_label=label, heard=heard, call_key=call_key)
        find = partial(self._label, state, answer, variant) if task == "classify" else None
        speech = answer.audio if state is OK and task == "respond" and model.speaks else None
        text = None if answer.problem == "server_error" else answer.text or None
        reasoning = answer.reasoning or None
        return made(state, text, find, speech, answer.truncated, heard, reasoning, answer.call_key)

    def _label(self, state: State, answer: Answer, variant: str) -> str | None:
        if state is OK:
            return category_in(answer.text, self._category_names(variant))
        # A refusal is scored wrong, or a model could raise its accuracy by declining.
        return None if answer.problem in ("malformed", "server_error", "damaged") else UNPARSED

    def _reply(self, study: Study, name: str, request: Request) -> tuple[State, Answer]:
        model = study.models[name]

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
            entry = f"models.{name}.voice"
            call = read_aloud(study, entry, model.voice, answers[-1].text, phase=Phase.VOICE)
            state, spoken = self._answers.ask(call, needs_speech)
            if state is not OK:
                status = "pending" if state.status == "pending" else "no_audio"
                return replace(state, status=status), answers[-1]
            return OK, replace(answers[-1], audio=self._answers.derived.as_wav(spoken[-1].audio))
        return OK, answers[-1]
