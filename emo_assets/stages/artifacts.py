"""Artifacts: each dialogue as the text, picture and speech files that models are shown."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from emo_assets.calls.call import Call, Fault
from emo_assets.calls.state import OK, WAITING, Blocked, State, impossible
from emo_assets.font import missing_glyphs
from emo_assets.records import Media, Part, Sample, digest
from emo_assets.stages.dialogue_speech import EARS, FAULTS, DialogueSpeech
from emo_assets.stages.stage import (
    POOL,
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
from emo_assets.stimuli import picture
from emo_assets.stimuli.folder import ArtifactFolder, BadFile, File
from emo_assets.stimuli.naming import file_stems
from emo_assets.study.schema import Study
from emo_assets.study.variants import RECORDED, VARIANTS

_MOST_NAMED = 10


@dataclass(frozen=True)
class Artifact:
    sample: Sample
    task: str
    variant: str
    path: Path
    state: State
    # There as soon as the store has it, even while its file is missing.
    content: Part | None = None
    source: str = "rendered"
    missing_glyphs: str = ""
    pause_seconds: float = 0
    # False for one that is known to be faulty, or is still to be checked.
    may_be_sent: bool = True

    @property
    def facts(self) -> Sequence[object]:
        return self.variant, self.source, content_of(self.content)

    @property
    def shown(self) -> Details:
        if not isinstance(self.content, Media):
            return {"text": self.content}
        if self.content.kind == "image":
            return {"picture": self.content}
        return {"speech": self.content, "seconds": self.content.seconds}


class Artifacts(Stage[Artifact]):
    name = "artifacts"
    columns = (
        f"sample_id task variant modality {STATE_COLUMNS} source path text audio_seconds:DOUBLE "
        "missing_glyphs content_hash"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._store = materials.store
        self._folder = ArtifactFolder(self._store, self._study.data_path / "artifacts")
        self._made: dict[tuple[str, str, str], Artifact] = {}
        self.speech = DialogueSpeech(materials, self._folder)
        self.stems = file_stems(materials.samples, self._folder.names())

    @classmethod
    def assets(cls, study: Study) -> Iterator[Asset]:
        owners = ["tts", EARS] if study.intelligibility else ["tts"]
        for task in study.tasks:
            description = f"Each dialogue as text, picture or speech, for {task}."
            yield Asset(Target(cls.name, task), description, [POOL], owners)

    def cells(self, target: Target, sample: Sample, variant: str, write: bool) -> list[Artifact]:
        names = self._written_with(variant)
        return [self.artifact(sample, target.task, name, write) for name in names]

    def rows(self, cells: Sequence[Artifact]) -> Iterator[Row]:
        for cell in cells:
            yield cell_row(cell) | {
                "task": cell.task,
                "modality": VARIANTS[cell.variant].modality,
                "source": cell.source,
                "path": cell.path,
                "text": cell.content if isinstance(cell.content, str) else None,
                "audio_seconds": cell.content.seconds if isinstance(cell.content, Media) else None,
                "missing_glyphs": cell.missing_glyphs or None,
                "content_hash": cell.content and digest(content_of(cell.content)),
            }

    def details(self, cells: Sequence[Artifact]) -> Details:
        own = cells[0]
        lacking = own.missing_glyphs or None
        return {**own.shown, "file": own.path, "source": own.source, "missing glyphs": lacking}

    def notices(self, cells: Sequence[Artifact]) -> Iterator[str]:
        if adopted := sorted({c.path for c in cells if c.source == "adopted" and c.state is OK}):
            yield f"Adopted {len(adopted)} file(s) of your own, such as {adopted[0]}."
        yield from _on_faulty([cell for cell in cells if cell.variant in self._study.variants])
        unrecorded = Counter(c.task for c in cells if c.state.cause == "no_recording")
        for task, count in unrecorded.items():
            yield f"{RECORDED} leaves {count} dialogue(s) out of {task}, for want of a recording."
        samples = self._materials.samples.values()
        if not self._study.uses_recordings and any(sample.recordings for sample in samples):
            yield f'The pool names recordings, and nothing uses them. Add "{RECORDED}" to variants.'

    def probes(self, sample: Sample) -> Iterator[Probe]:
        heard = (name for name in self._study.variants if VARIANTS[name].modality == "audio")
        if spoken := [name for name in heard if name != RECORDED]:
            task = "classify" if "classify" in self._study.tasks else "respond"
            for call, fault in self.speech.calls(sample, task, VARIANTS[spoken[0]].emotional)[:1]:
                yield Probe("tts", "speech out", partial(self._state_of, call, fault))

    def _state_of(self, call: Call, fault: Fault) -> State:
        return self._answers.ask(call, fault)[0]

    def artifact(self, sample: Sample, task: str, variant: str, write: bool = False) -> Artifact:
        """With `write`, whatever needs no call is rendered and put in its place."""
        key = sample.id, task, variant
        artifact = self._made.get(key) or self._look_up(sample, task, variant, write)
        if artifact.state is OK:
            self._made[key] = artifact
        return artifact

    def _look_up(self, sample: Sample, task: str, variant: str, write: bool) -> Artifact:
        file = self._folder.file(f"{task}/{self.stems[sample.id]}-{VARIANTS[variant].file_suffix}")
        blank = Artifact(sample, task, variant, file.path, OK)
        if file.is_users_own:
            try:
                own = self._folder.adopt(
                    file, VARIANTS[variant].modality, self._standing_for(blank)
                )
                return replace(blank, content=own, source="adopted")
            except BadFile as error:
                return replace(blank, state=impossible("bad_file", str(error)), source="adopted")
        self._folder.mend_store_from(file)
        try:
            made = self._render(blank, file, write)
        except Blocked as blocked:
            made = replace(blank, state=blocked.state)
        if (content := made.content) is None:
            if file.sha256 and write:
                file.path.unlink()  # ours, but of an earlier version of the dialogue
            return made
        is_there = file.holds(content) or (isinstance(content, Media) and content.path == file.path)
        if write and not is_there:
            self._folder.place(file, content)
        return made if write or is_there or made.state is not OK else replace(made, state=WAITING)

    def _standing_for(self, artifact: Artifact) -> str:
        """All of its dialogue that a file in its place would show."""
        sample = artifact.sample
        turns = [(turn.speaker, turn.text) for turn in sample.turns_for(artifact.task)]
        is_unwritten = not all(text for _, text in turns)
        sounds = [recording.path.name for recording in sample.recordings if is_unwritten]
        return digest(
            turns, sounds, VARIANTS[artifact.variant].shows_situation and sample.situation
        )

    def _written_with(self, variant: str) -> list[str]:
        """Text and pictures are free, so the first variant of their kind writes its siblings."""
        modality = VARIANTS[variant].modality
        evaluated = [name for name in self._study.variants if VARIANTS[name].modality == modality]
        if modality == "audio" or variant != evaluated[0]:
            return [variant]
        kin = (name for name, other in VARIANTS.items() if other.modality == modality)
        return [variant, *(name for name in kin if name not in evaluated)]

    def _render(self, blank: Artifact, file: File, write: bool) -> Artifact:
        sample, task, variant = blank.sample, blank.task, VARIANTS[blank.variant]
        if blank.variant == RECORDED:
            spoken = self.speech.recorded(sample, task, file, write)
            return replace(blank, content=spoken.clip, pause_seconds=spoken.pause_seconds)
        if not all(turn.text for turn in sample.turns):
            raise Blocked(impossible("no_transcript", "the pool has a recording and no text"))
        if variant.modality == "audio":
            spoken = self.speech.voiced(sample, task, variant.emotional, file, write)
            state = self.speech.fitness(sample, task, variant.emotional, spoken)
            made = replace(blank, content=spoken.clip, pause_seconds=spoken.pause_seconds)
            return replace(made, state=state, may_be_sent=state is OK)
        heading = self._study.wording.heading(sample.situation)
        text = variant.compose(heading, sample.turns_for(task))
        if variant.modality == "text":
            return replace(blank, content=text)
        return self._drawn(blank, text, write)

    def _drawn(self, blank: Artifact, text: str, write: bool) -> Artifact:
        key = digest("picture", picture.LAYOUT, text)
        known = self._store.notes.get(key)
        # The font is slow to read, and a stored picture says what it lacks.
        lacking = known.get("missing_glyphs") if isinstance(known, dict) else missing_glyphs(text)
        if lacking:
            state = impossible("missing_glyphs", f"the font lacks {_named(lacking)}")
            return replace(blank, state=state, missing_glyphs=lacking)
        stored = self._answers.derived(
            key, ".png", lambda: self._store.put_media("image", picture.draw(text)), write
        )
        return replace(blank, content=self._store.media(stored))


def _named(characters: str) -> str:
    return ", ".join(f"{each} (U+{ord(each):04X})" for each in sorted(set(characters)))


def _on_faulty(cells: Sequence[Artifact]) -> Iterator[str]:
    by_cause = defaultdict(list)
    for cell in cells:
        if cell.state.cause in (*FAULTS, "missing_glyphs", "bad_file"):
            by_cause[cell.state.cause].append(cell)
    for cause, faulty in by_cause.items():
        ids = list(dict.fromkeys(cell.sample.id for cell in faulty))
        where = ", ".join(ids[:_MOST_NAMED]) + (" and others" if ids[_MOST_NAMED:] else "")
        if cause == "missing_glyphs":
            why = f"the font lacks {_named(''.join(cell.missing_glyphs for cell in faulty))}"
            why += ". Edit the pool, or put a picture of your own in its place."
        elif cause in FAULTS:
            why = f"{FAULTS[cause]}. Mend [tts], or put a clip of your own in its place."
        else:
            why = faulty[0].state.detail or ""
        variants = ", ".join(dict.fromkeys(cell.variant for cell in faulty))
        yield f"No model gets {variants} of {where}: {why}"
