"""Artifacts: each dialogue as the text, picture and speech files that models are shown."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from emo_assets import audio
from emo_assets.calls.answers import Fault, needs_whole_speech
from emo_assets.calls.call import Answer, Call
from emo_assets.calls.read_aloud import read_dialogue
from emo_assets.calls.state import OK, WAITING, Blocked, State, impossible
from emo_assets.font import missing_glyphs
from emo_assets.records import Media, Part, Sample, digest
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
from emo_assets.study.wording import NEUTRAL_TONE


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
        # They are looked up again and again while the voice is at work.
        self._speech_calls = cache(self._calls_to_speak)
        self.stems = file_stems(materials.samples, self._folder.names())

    @classmethod
    def assets(cls, study: Study) -> Iterator[Asset]:
        for task in study.tasks:
            description = f"Each dialogue as text, picture or speech, for {task}."
            yield Asset(Target(cls.name, task), description, [POOL], ["tts"])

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
        if lacking := {c.sample.id: c.missing_glyphs for c in cells if c.missing_glyphs}:
            characters = sorted(set("".join(lacking.values())))
            named = ", ".join(f"{character} (U+{ord(character):04X})" for character in characters)
            yield f"The font lacks {named}: pictures show a box in {', '.join(list(lacking)[:10])}."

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
            for call in self._speech_calls(sample, task, VARIANTS[spoken[0]].emotional)[:1]:
                yield Probe("tts", "speech out", partial(self._state_of, call))

    def _state_of(self, call: Call) -> State:
        return self._answers.ask(call, needs_whole_speech)[0]

    def artifact(self, sample: Sample, task: str, variant: str, write: bool = False) -> Artifact:
        """With `write`, whatever needs no call is rendered and put in its place."""
        key = sample.id, task, variant
        artifact = self._made.get(key) or self._look_up(sample, task, variant, write)
        if artifact.state is OK:
            self._made[key] = artifact
        return artifact

    def _look_up(self, sample: Sample, task: str, variant: str, write: bool) -> Artifact:
        file = self._folder.file(f"{task}/{self.stems[sample.id]}-{VARIANTS[variant].file_suffix}")
        made = partial(Artifact, sample, task, variant, file.path)
        if file.is_users_own:
            try:
                return made(OK, self._folder.adopt(file, VARIANTS[variant].modality), "adopted")
            except BadFile as error:
                return made(impossible("bad_file", str(error)), source="adopted")
        self._folder.mend_store_from(file)
        try:
            content, lacking = self._render(sample, task, variant, file, write)
        except Blocked as blocked:
            if file.sha256 and write:
                file.path.unlink()  # ours, but of an earlier version of the dialogue
            return made(blocked.state)
        is_there = file.holds(content) or (isinstance(content, Media) and content.path == file.path)
        if write and not is_there:
            self._folder.place(file, content)
        return made(OK if write or is_there else WAITING, content, missing_glyphs=lacking)

    def _written_with(self, variant: str) -> list[str]:
        """Text and pictures are free, so the first variant of their kind writes its siblings."""
        modality = VARIANTS[variant].modality
        evaluated = [name for name in self._study.variants if VARIANTS[name].modality == modality]
        if modality == "audio" or variant != evaluated[0]:
            return [variant]
        kin = (name for name, other in VARIANTS.items() if other.modality == modality)
        return [variant, *(name for name in kin if name not in evaluated)]

    def _render(
        self, sample: Sample, task: str, name: str, file: File, write: bool
    ) -> tuple[Part, str]:
        variant = VARIANTS[name]
        if name == RECORDED:
            return self._recorded(sample, task, file, write), ""
        if not all(turn.text for turn in sample.turns):
            raise Blocked(impossible("no_transcript", "the pool has a recording and no text"))
        if variant.modality == "audio":
            return self._speech(sample, task, variant.emotional, file, write), ""
        heading = self._study.wording.heading(sample.situation)
        text = variant.compose(heading, sample.turns_for(task))
        if variant.modality == "text":
            return text, ""

        def draw() -> Row:
            drawn = self._store.put_media("image", picture.draw(text))
            return drawn | {"missing_glyphs": missing_glyphs(text)}

        stored = self._answers.derived(digest("picture", picture.LAYOUT, text), ".png", draw, write)
        return self._store.media(stored), stored.get("missing_glyphs", "")

    def _calls_to_speak(self, sample: Sample, task: str, emotional: bool) -> list[Call]:
        tone = (self._study.tone(sample.category) if emotional else None) or NEUTRAL_TONE
        return read_dialogue(self._study, sample.turns_for(task), tone)

    def _speech(self, sample: Sample, task: str, emotional: bool, file: File, write: bool) -> Media:
        if not (calls := self._speech_calls(sample, task, emotional)):
            raise Blocked(impossible("nothing_to_say", "no turn holds a word"))

        def turns(fault: Fault) -> list[Media]:
            return [a.audio for a in self._answers.require_all(calls, fault) if a.audio]

        return self._joined(turns(_was_spoken), partial(turns, needs_whole_speech), file, write)

    def _recorded(self, sample: Sample, task: str, file: File, write: bool) -> Media:
        # A recording of the whole would give away the turn that `respond` asks for.
        if sample.audio and task == "classify":
            return self._materials.recordings.media(sample.audio)
        recordings = [turn.audio for turn in sample.turns_for(task)]
        if None in recordings:
            gap = f"turn {recordings.index(None) + 1} has no recording of its own"
            raise Blocked(impossible("no_recording", gap))
        spoken = [self._materials.recordings.media(each) for each in recordings if each]
        return self._joined(spoken, lambda: spoken, file, write) if spoken[1:] else spoken[0]

    def _joined(
        self, spoken: list[Media], whole: Callable[[], list[Media]], file: File, write: bool
    ) -> Media:
        """`whole` gives the same turns, once their files are needed.

        The file is the clip's only copy: the turns in the store give the same bytes again.
        """
        pause = self._study.pause_seconds
        if sum((turn.seconds or 0) + pause for turn in spoken) > audio.MAX_SECONDS:
            raise Blocked(impossible("too_long", f"over {audio.MAX_SECONDS} s of speech"))

        def join() -> Row:
            clip = audio.join([self._at_speech_rate(turn) for turn in whole()], pause)
            return {"blob": f"{self._folder.write(file, clip.wav())}.wav", "seconds": clip.seconds}

        def is_there(stored: object) -> bool:
            is_in_place = isinstance(stored, dict) and stored.get("blob") == f"{file.sha256}.wav"
            return is_in_place or self._store.has_whole(stored)

        key = digest("dialogue", [turn.sha256 for turn in spoken], pause)
        stored = self._answers.derived(key, ".wav", join, write, is_there)
        clip = self._store.media(stored)
        is_loose = key in self._store.notes and not self._store.has_whole(stored)
        return replace(clip, path=file.path) if is_loose else clip

    def _at_speech_rate(self, turn: Media) -> audio.Clip:
        """What had to be resampled is kept, since another resampler would give other bytes."""
        clip = self._answers.clip_in(turn.path)
        if clip.rate == audio.SPEECH_RATE:
            return clip

        def resample() -> Row:
            return {"blob": self._store.put_blob(clip.at(audio.SPEECH_RATE).flac(), ".flac")}

        stored = self._answers.derived(digest("resampled", turn.sha256), ".flac", resample)
        return self._answers.clip_in(self._store.media(stored).path)


def _was_spoken(answer: Answer) -> str | None:
    """A turn whose file is lost still names the dialogue's clip, and so the answers to that."""
    return (
        None if answer.audio_problem == "damaged" and answer.audio else needs_whole_speech(answer)
    )
