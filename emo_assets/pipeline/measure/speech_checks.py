"""Speech checks: whether each stimulus and spoken reply is whole, and Whisper can make it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from emo_assets.audio import load_clip
from emo_assets.calls.speech import transcribe
from emo_assets.calls.state import OK, WAITING, Blocked, State, impossible
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.measure import speech_faults
from emo_assets.pipeline.measure.functions import LOUDNESS, SIGNAL
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.render.dialogue_speech import EARS
from emo_assets.pipeline.stage import Asset, AssetSpec, Details, Probe, Row, Stage, result_row
from emo_assets.records import HUMAN, Dialogue, Media, Part
from emo_assets.study.schema import Study

STIMULUS = "(stimuli)"


@dataclass(frozen=True)
class SpeechCheck:
    """One stimulus or spoken reply, measured against its text."""

    speaker: str
    task: str
    dialogue: Dialogue
    variant: str
    state: State
    text: str = ""
    audio: Media | None = None
    heard: str | None = None
    repeat: int = 1

    @property
    def facts(self) -> Sequence[object]:
        return self.speaker, self.heard, self.audio and self.audio.sha256


class SpeechChecks(Stage[SpeechCheck]):
    name = "speech_checks"
    columns = (
        "model TEXT, task TEXT, sample_id TEXT, variant TEXT, status TEXT, audio_path TEXT, "
        "heard TEXT, character_error_rate DOUBLE, is_mostly_silent BOOLEAN, is_clipped BOOLEAN, "
        "stops_early BOOLEAN, "
        "runs_on BOOLEAN, repeat BIGINT, loudness DOUBLE, sample_rate BIGINT"
    )
    also_reads = (Artifacts.name, Outputs.name)

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        if study.intelligibility:
            parents = [Asset(Artifacts.name, task) for task in study.tasks]
            parents += [
                Asset(Outputs.name, "respond", name) for name in _speakers(study) if name != HUMAN
            ]
            description = "Whisper's transcript of each stimulus and spoken reply."
            yield AssetSpec(Asset(cls.name), description, parents, [EARS])

    def results(
        self, asset: Asset, dialogue: Dialogue, variant: str, write: bool
    ) -> list[SpeechCheck]:
        checks = []
        for speaker, task, repeat, state, speech, text in self._spoken(dialogue, variant):
            if isinstance(speech, Media):
                check = SpeechCheck(
                    speaker, task, dialogue, variant, OK, text, speech, repeat=repeat
                )
                checks.append(self._heard(check, speech))
            elif not state.settled:
                checks.append(SpeechCheck(speaker, task, dialogue, variant, WAITING, repeat=repeat))
        return checks

    def rows(self, results: Sequence[SpeechCheck]) -> Iterator[Row]:
        for result in results if self._study.intelligibility else self._unheard():
            about = {
                "model": result.speaker,
                "task": result.task,
                "heard": result.heard,
                "repeat": result.repeat,
            }
            path = result.audio and result.audio.path
            yield result_row(result) | about | {"audio_path": path} | self._measures(result)

    def details(self, results: Sequence[SpeechCheck]) -> Details:
        return {f"heard from {c.speaker}, {c.task}, repeat {c.repeat}": c.heard for c in results}

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        if self._study.intelligibility:
            spoken = (s for v in self._study.variants for s in self._spoken(dialogue, v))
            speech = next((part for *_, part, _ in spoken if isinstance(part, Media)), None)
            yield Probe(EARS, "speech in, text out", partial(self._probe, dialogue, speech))

    def _probe(self, dialogue: Dialogue, speech: Media | None) -> State:
        if speech is None:
            return impossible("no_stimulus", "there is no speech yet. Try a model that hears too.")
        return self._heard(
            SpeechCheck(STIMULUS, "", dialogue, self._study.variants[0], OK), speech
        ).state

    def _unheard(self) -> Iterator[SpeechCheck]:
        """Without Whisper there is no work, and so no asset, but the signal is still measured."""
        for dialogue in self._materials.dialogues.values():
            for variant in self._study.variants:
                yield from self.results(Asset(self.name), dialogue, variant, write=False)

    def _spoken(
        self, dialogue: Dialogue, variant: str
    ) -> Iterator[tuple[str, str, int, State, Part | None, str]]:
        for task in self._study.tasks if self._study.variant(variant).modality == "audio" else []:
            artifact = self._materials.stage(Artifacts).artifact(dialogue, task, variant)
            text = " ".join(turn.text for turn in artifact.dialogue.turns_for(task))
            yield STIMULUS, task, 1, artifact.state, artifact.content, text
        for name in _speakers(self._study):
            replies = Asset(Outputs.name, "respond", name)
            for output in self._materials.stage(Outputs).results(replies, dialogue, variant, False):
                yield name, "respond", output.repeat, output.state, output.audio, output.text or ""

    def _heard(self, check: SpeechCheck, speech: Media) -> SpeechCheck:
        if not self._study.intelligibility:
            return check
        language = self._study.in_language_of(check.variant).wording
        try:
            [heard] = transcribe(
                self._answers, EARS, self._study.intelligibility, [speech], language
            )
        except Blocked as blocked:
            return replace(check, state=blocked.state)
        return replace(check, heard=heard)

    def _measures(self, check: SpeechCheck) -> Row:
        if (speech := check.audio) is None:
            return {}
        store, read = self._materials.store, cache(partial(load_clip, speech.path))
        signal, pause_seconds, pace, stretch = SIGNAL.of(store, speech.sha256, read), 0.0, 1.0, 1.0
        language, seconds = self._study.in_language_of(check.variant).wording, speech.seconds or 0
        measures: Row = {"sample_rate": int(signal["sample_rate"])}
        if check.speaker == STIMULUS:
            artifacts = self._materials.stage(Artifacts)
            artifact = artifacts.artifact(check.dialogue, check.task, check.variant)
            pause_seconds, pace, stretch = artifact.pause_seconds, artifact.pace, artifact.stretch
        else:
            measures |= LOUDNESS.of(store, speech.sha256, read)
        measures |= speech_faults.signal_faults(signal, pause_seconds)
        measures["stops_early"] = speech_faults.stops_early(
            check.text, check.heard or "", seconds, language, pace
        )
        speaking = (seconds - pause_seconds) / stretch
        measures["runs_on"] = speech_faults.runs_on(check.text, check.heard, speaking, language)
        if check.heard is not None:
            rate = speech_faults.character_error_rate(check.text, check.heard, language)
            measures["character_error_rate"] = rate
        return measures


def _speakers(study: Study) -> list[str]:
    return study.candidates("audio") if "respond" in study.tasks else []
