"""Outputs: what each model made of each artifact."""

from dataclasses import replace
from functools import partial

from emo_assets.judging.labels import parse_label
from emo_assets.providers.dialects import dialect_of
from emo_assets.records import HUMAN, UNPARSED, Media, Part, Request, Sample
from emo_assets.steps.answers import Answers, needs_speech, needs_text
from emo_assets.steps.cells import (
    OK,
    UNSUPPORTED,
    WAITING,
    Answer,
    Blocked,
    Call,
    Output,
    State,
)
from emo_assets.steps.import_outputs import ImportedOutputs
from emo_assets.steps.render import Renderer
from emo_assets.steps.speech import ASK_STAGE, VOICE_STAGE, speech_call, transcribe
from emo_assets.study.engines import ChatEndpoint, Imported
from emo_assets.study.roles import Model
from emo_assets.study.schema import Study
from emo_assets.study.variants import VARIANTS
from emo_assets.study.wording import fill


class Generator:
    def __init__(
        self, study: Study, categories: list[str], answers: Answers, renderer: Renderer
    ) -> None:
        self._study = study
        self._categories = categories
        self._answers = answers
        self._renderer = renderer
        self._imported = ImportedOutputs(answers.store)

    def takes(self, name: str, variant: str) -> bool:
        return name == HUMAN or VARIANTS[variant].modality in self._study.models[name].inputs

    def output(self, name: str, task: str, sample: Sample, variant: str) -> Output:
        made = partial(Output, name, task, sample, variant)
        if name == HUMAN:
            return made(OK, sample.reply)
        if not self.takes(name, variant):
            return made(UNSUPPORTED)
        model = self._study.models[name]
        heard = None
        try:
            if isinstance(model.engine, Imported):
                state, answer = self._imported.reply(name, model, task, sample, variant)
            else:
                stimulus = self._stimulus(sample, task, variant)
                if model.ears and isinstance(stimulus, Media) and stimulus.kind == "audio":
                    owner = f"models.{name}.ears"
                    stimulus = heard = transcribe(self._answers, owner, model.ears, [stimulus])[0]
                request = self._request(model, task, sample, variant, stimulus)
                state, answer = self._reply(name, model, request)
        except Blocked as blocked:
            return made(blocked.state, heard=heard)
        label = None
        if task == "classify":
            # A refusal is scored wrong, or a model could raise its accuracy by declining.
            label = parse_label(answer.text, self._categories) if state is OK else UNPARSED
            label = None if answer.problem == "malformed" else label
        speech = answer.audio if state is OK and task == "respond" and model.speaks else None
        return made(state, answer.text or None, label, speech, answer.truncated, heard)

    def _stimulus(self, sample: Sample, task: str, variant: str) -> Part:
        artifact = self._renderer.artifact(sample, task, variant)
        if artifact.content is not None:
            return artifact.content
        lost = State("failed", "no_stimulus", artifact.state.detail)
        raise Blocked(lost if artifact.state.settled else WAITING)

    def _request(
        self, model: Model, task: str, sample: Sample, variant: str, stimulus: Part
    ) -> Request:
        template = getattr(self._study.prompts, task)
        is_speech = VARIANTS[variant].modality == "audio"
        situation = ""
        if is_speech and self._study.audio_situation and sample.situation:
            situation = f"[상황]\n{sample.situation}\n\n"
            if "{situation}" not in template:
                template = template.replace("{dialogue}", "{situation}{dialogue}")
        want_audio = task == "respond" and model.speaks and not model.voice
        values = {"dialogue": stimulus, "situation": situation}
        values["categories"] = ", ".join(self._categories)
        if isinstance(model.engine, ChatEndpoint):
            dialect = dialect_of(model.engine)
            if want_audio and dialect.speaks_when_asked:
                template += " {ask_for_speech}"
                values["ask_for_speech"] = self._study.prompts.ask_for_speech
        return Request(task, fill(template, values), want_audio)

    def _reply(self, name: str, model: Model, request: Request) -> tuple[State, Answer]:
        def fault(answer: Answer) -> str | None:
            return needs_text(answer) or (needs_speech(answer) if request.want_audio else None)

        call = Call(f"models.{name}", model.engine, request, stage=ASK_STAGE)
        state, answers = self._answers.ask(call, fault)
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
            text = answers[-1].text
            call = speech_call(self._study, owner, model.voice, text, stage=VOICE_STAGE)
            state, spoken = self._answers.ask(call, needs_speech)
            if state is not OK:
                status = "pending" if state.status == "pending" else "no_audio"
                return replace(state, status=status), answers[-1]
            return OK, replace(answers[-1], audio=spoken[-1].audio)
        return OK, answers[-1]
