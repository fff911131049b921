"""Measures: numbers on every stimulus and reply, from built-in functions and the user's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from emo_assets.audio import load_clip
from emo_assets.calls.state import OK, WAITING, Blocked, State, impossible
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.measure.functions import (
    BUILT_IN,
    DRAWN_PROSODY,
    PROSODY,
    Measure,
    Values,
    own_measure,
)
from emo_assets.pipeline.measure.spelling import letters_of
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import Asset, AssetSpec, Details, Row, Stage
from emo_assets.records import HUMAN, Dialogue, Media, Part, digest
from emo_assets.study.schema import Study


@dataclass
class Measured:
    """One measure of one stimulus or reply."""

    dialogue: Dialogue
    variant: str
    task: str
    # None for a stimulus.
    model: str | None
    repeat: int = 1
    # What it says, where that is known.
    words: str = ""
    state: State = WAITING
    measure: Measure | None = None
    values: Values = field(default_factory=dict)

    @property
    def facts(self) -> Sequence[object]:
        return self.model, self.measure and (self.measure.name, self.measure.version), self.values


class Measures(Stage[Measured]):
    name = "measures"
    columns = (
        "sample_id TEXT, task TEXT, variant TEXT, model TEXT, repeat BIGINT, function TEXT, "
        "version TEXT, measure TEXT, value DOUBLE, curve INTEGER[]"
    )

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        models = [name for name in _measured_models(study) if name != HUMAN]
        if study.measures or study.variants_of("audio") or models:
            parents = [Asset(Artifacts.name, task) for task in study.tasks]
            parents += [Asset(Outputs.name, "respond", name) for name in models]
            yield AssetSpec(Asset(cls.name), "Numbers on each stimulus and reply.", parents, [])

    @cached_property
    def _measures(self) -> list[Measure]:
        folder = self._study.file.parent
        return [*BUILT_IN, *(own_measure(folder, name) for name in self._study.measures)]

    def results(
        self, asset: Asset, dialogue: Dialogue, variant: str, write: bool
    ) -> list[Measured]:
        results = []
        for blank, state, contents in self._subjects(dialogue, variant):
            if not contents and not state.settled:
                results.append(blank)
            for content in contents:
                modality = content.kind if isinstance(content, Media) else "text"
                for measure in self._measures:
                    if measure is PROSODY and self._study.is_toned(variant):
                        measure = DRAWN_PROSODY
                    if measure.takes == modality and (blank.model or measure.of_stimuli):
                        results.append(self._measured(blank, measure, content, write))
        return results

    def _subjects(
        self, dialogue: Dialogue, variant: str
    ) -> Iterator[tuple[Measured, State, list[Part]]]:
        for task in self._study.tasks:
            artifact = self._materials.stage(Artifacts).artifact(dialogue, task, variant)
            contents = [artifact.content] if artifact.content else []
            words = " ".join(turn.text for turn in artifact.dialogue.turns_for(task))
            yield Measured(dialogue, variant, task, None, words=words), artifact.state, contents
        for name in _measured_models(self._study):
            replies = Asset(Outputs.name, "respond", name)
            for output in self._materials.stage(Outputs).results(replies, dialogue, variant, False):
                is_given = output.state.status in ("ok", "no_audio")
                contents = [part for part in (output.text, output.audio) if part and is_given]
                blank = Measured(
                    dialogue, variant, "respond", name, output.repeat, output.text or ""
                )
                yield blank, output.state, contents

    def _measured(self, blank: Measured, measure: Measure, content: Part, write: bool) -> Measured:
        content_hash = content.sha256 if isinstance(content, Media) else digest(content)
        try:
            self._answers.derived.wait_unless_made(measure.key(content_hash), write)
        except Blocked:
            return replace(blank, measure=measure)
        values = measure.of(
            self._materials.store,
            content_hash,
            lambda: load_clip(content.path) if isinstance(content, Media) else content,
        )
        if isinstance(values, str):
            return replace(blank, measure=measure, state=impossible("measure_failed", values))
        if measure.name == PROSODY.name and values and (letters := letters_of(blank.words)):
            # Beside the stored values, since a clip's text may be corrected.
            values = values | {"rate": round(len(letters) / values["speaking_seconds"], 3)}
        return replace(blank, measure=measure, state=OK, values=values)

    def rows(self, results: Sequence[Measured]) -> Iterator[Row]:
        for result in results:
            if result.measure is None:
                continue
            about: Row = {
                "sample_id": result.dialogue.id,
                "task": result.task,
                "variant": result.variant,
            }
            about |= {"model": result.model, "repeat": result.repeat}
            about |= {"function": result.measure.name, "version": result.measure.version}
            for name, value in result.values.items():
                yield about | {
                    "measure": name,
                    "curve" if isinstance(value, list) else "value": value,
                }

    def details(self, results: Sequence[Measured]) -> Details:
        details = {}
        for result in results:
            whose = result.model or f"the stimulus to {result.task}"
            whose += f", repeat {result.repeat}" if result.repeat > 1 else ""
            for name, value in result.values.items():
                if not isinstance(value, list):
                    details[f"{name} of {whose}"] = value
        return details

    def notices(self, results: Iterable[Measured]) -> Iterator[str]:
        # A failure is stored as a sentence that begins with the measure's name.
        names = tuple(f"{measure.name} " for measure in self._measures)
        notes = list(self._materials.store.notes.values())
        if not any(isinstance(note, str) and note.startswith(names) for note in notes):
            return
        failed = {
            result.measure: result for result in results if result.state.cause == "measure_failed"
        }
        for result in failed.values():
            yield f"measures: on {result.dialogue.id}, {result.state.detail}"


def _measured_models(study: Study) -> list[str]:
    """The built-in measures take speech alone."""
    if "respond" not in study.tasks:
        return []
    return study.candidates("text" if study.measures else "audio")
