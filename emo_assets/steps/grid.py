"""Every planned cell of a study, as the store has it now.

Assets, `emo plan`, `emo status` and the tables all read this one view, so they cannot disagree.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from emo_assets.records import HUMAN, Media, Sample
from emo_assets.steps.answers import Answers
from emo_assets.steps.cells import OK, WAITING, Cell, Output, SpeechCheck
from emo_assets.steps.check_speech import STIMULUS, measured
from emo_assets.steps.generate import Generator
from emo_assets.steps.judge import Panel
from emo_assets.steps.pools import study_samples
from emo_assets.steps.render import Renderer
from emo_assets.store.store import Store
from emo_assets.study.schema import Study
from emo_assets.study.variants import VARIANTS


@dataclass(frozen=True)
class Target:
    """One partitioned asset: a stage, for one task and one model or judge where it has them."""

    stage: str
    task: str = ""
    name: str = ""

    @property
    def path(self) -> list[str]:
        return [part for part in (self.stage, self.task, self.name) if part]


class Slot(NamedTuple):
    """One partition of one asset."""

    target: Target
    sample_id: str
    variant: str


Survey = Mapping[Slot, Sequence[Cell]]


def targets(study: Study) -> list[Target]:
    if study.pool is None:
        return []
    return [
        *(Target("artifacts", task) for task in study.tasks),
        *(Target("outputs", task, name) for name in study.active_models for task in study.tasks),
        *(Target("verdicts", name=name) for name in study.active_judges),
        *([Target("speech_checks")] if study.intelligibility else []),
    ]


def is_settled(cells: Sequence[Cell]) -> bool:
    return all(cell.state.settled for cell in cells)


class Grid:
    def __init__(self, study: Study) -> None:
        self.study = study
        ordered, self.categories = study_samples(study)
        self.samples = {sample.id: sample for sample in ordered}
        self.store = Store(study.data_path)
        self.answers = Answers(self.store)
        self.renderer = Renderer(study, ordered, self.answers)
        self._generator = Generator(study, self.categories, self.answers, self.renderer)
        self.panel = Panel(study, ordered, self.answers, self.output)
        self._settled_outputs: dict[tuple[str, str, str, str], Output] = {}

    def slots(self, chosen: Sequence[Target]) -> Iterator[Slot]:
        """Dialogue by dialogue, so that scarce calls complete whole dialogues."""
        for sample_id in self.samples:
            for variant in self.study.variants:
                for target in chosen:
                    yield Slot(target, sample_id, variant)

    def survey(self) -> Survey:
        return {slot: self.cells(slot) for slot in self.slots(targets(self.study))}

    def cells(self, slot: Slot, write: bool = False) -> Sequence[Cell]:
        target, sample, variant = slot.target, self.samples[slot.sample_id], slot.variant
        match target.stage:
            case "artifacts":
                files = self.renderer.written_with(variant)
                return [self.renderer.artifact(sample, target.task, name, write) for name in files]
            case "outputs":
                return [self.output(target.name, target.task, sample, variant)]
            case "verdicts":
                return self.panel.verdicts(target.name, sample, variant)
        return list(self._speech_checks(sample, variant))

    def output(self, name: str, task: str, sample: Sample, variant: str) -> Output:
        key = (name, task, sample.id, variant)
        output = self._settled_outputs.get(key) or self._generator.output(
            name, task, sample, variant
        )
        if output.state.settled:
            self._settled_outputs[key] = output
        return output

    def human_outputs(self) -> Iterator[Output]:
        for sample in self.samples.values() if "respond" in self.study.tasks else []:
            for variant in self.study.variants:
                yield self.output(HUMAN, "respond", sample, variant)

    def _speech_checks(self, sample: Sample, variant: str) -> Iterator[SpeechCheck]:
        spoken = []
        for task in self.study.tasks if VARIANTS[variant].modality == "audio" else []:
            artifact = self.renderer.artifact(sample, task, variant)
            text = " ".join(turn.text for turn in sample.turns_for(task))
            spoken.append((STIMULUS, task, artifact.state, artifact.content, text))
        for name in self.study.candidates("audio") if "respond" in self.study.tasks else []:
            output = self.output(name, "respond", sample, variant)
            spoken.append((name, "respond", output.state, output.audio, output.text or ""))
        for speaker, task, state, speech, text in spoken:
            if isinstance(speech, Media) and self.study.intelligibility:
                check = SpeechCheck(speaker, task, sample, variant, OK, speech)
                yield measured(self.answers, self.study.intelligibility, check, text)
            elif not state.settled:
                yield SpeechCheck(speaker, task, sample, variant, WAITING)
