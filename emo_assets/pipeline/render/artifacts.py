"""Artifacts: each dialogue as the text, picture and speech files that models are shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from emo_assets.calls.call import Call, Fault
from emo_assets.calls.state import OK, UNSUPPORTED, WAITING, Blocked, State, impossible
from emo_assets.pipeline.render.dialogue_speech import EARS, FAULTS, DialogueSpeech
from emo_assets.pipeline.render.folder import ArtifactFolder, BadFile, File, file_stems
from emo_assets.pipeline.render.stepping import LacksGlyphs, Stepping, named
from emo_assets.pipeline.stage import (
    POOL,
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
from emo_assets.pool.dialogues import utterance_notices
from emo_assets.pool.replies import reply_notices
from emo_assets.records import HUMAN, Dialogue, Media, Part, digest, transcript
from emo_assets.study.schema import Study
from emo_assets.study.variants import RECORDED, RECORDINGS, SITUATION_AND_TURNS, TURNS

_MOST_NAMED = 10
_UNFIT = ("missing_glyphs", "too_many_pages", "bad_file", "step_failed")


@dataclass
class Artifact:
    dialogue: Dialogue
    task: str
    variant: str
    path: Path
    state: State
    # There as soon as the store has it, even while its file is missing.
    content: Part | None = None
    source: str = "rendered"
    missing_glyphs: str = ""
    # Of speech: the silence put between its turns, and how many times as fast as people it may be.
    pause_seconds: float = 0
    pace: float = 1
    # How many times as long its steps have made it.
    stretch: float = 1
    # Of a tall picture: what a model gets in its place.
    pages: tuple[Media, ...] = ()
    # False for one that is known to be faulty, or is still to be checked.
    may_be_sent: bool = True

    @property
    def facts(self) -> Sequence[object]:
        return self.variant, self.source, content_of(self.content)

    def to_send(self) -> Part:
        """Raises `Blocked`, with the state of the reply that is left without it."""
        if self.content is not None and self.may_be_sent:
            return self.content
        raise Blocked(
            impossible("no_stimulus", self.state.detail) if self.state.settled else WAITING
        )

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
        f"sample_id TEXT, task TEXT, variant TEXT, modality TEXT, {STATE_COLUMNS}, source TEXT, "
        "path TEXT, text TEXT, audio_seconds DOUBLE, missing_glyphs TEXT, content_hash TEXT, "
        "sha256 TEXT"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._store = materials.store
        self._folder = ArtifactFolder(self._store, self._study.data_path / "artifacts")
        self._stepping = Stepping(materials)
        self._speech = DialogueSpeech(materials, self._folder)
        self.stems = file_stems(materials.dialogues, self._folder.names())

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        roles = ("tts", EARS, "derived_variants.")
        entries = [entry for entry, _ in study.engines() if entry.startswith(roles)]
        for task in study.tasks:
            description = f"Each dialogue as text, picture or speech, for {task}."
            yield AssetSpec(Asset(cls.name, task), description, [POOL], entries)

    def results(
        self, asset: Asset, dialogue: Dialogue, variant: str, write: bool
    ) -> list[Artifact]:
        return [self.artifact(dialogue, asset.task, variant, write)]

    def rows(self, results: Sequence[Artifact]) -> Iterator[Row]:
        for result in results:
            media = result.content if isinstance(result.content, Media) else None
            yield result_row(result) | {
                "task": result.task,
                "modality": self._study.variant(result.variant).modality,
                "source": result.source,
                "path": result.path,
                "text": result.content if isinstance(result.content, str) else None,
                "audio_seconds": media and media.seconds,
                "sha256": media and media.sha256,
                "missing_glyphs": result.missing_glyphs or None,
                "content_hash": result.content and self._hash_of(result),
            }

    def _hash_of(self, result: Artifact) -> str:
        """Of all that its variant decides of a request."""
        variant = self._study.variant(result.variant)
        is_shuffled = variant.shuffles_categories and result.task == "classify"
        return digest(content_of(result.content), variant.prompts.get(result.task), is_shuffled)

    def details(self, results: Sequence[Artifact]) -> Details:
        own = results[0]
        lacking = own.missing_glyphs or None
        return {
            **own.shown,
            "file": own.path,
            "source": own.source,
            "pages": len(own.pages) or None,
            "missing glyphs": lacking,
        }

    def notices(self, results: Iterable[Artifact]) -> Iterator[str]:
        results = [each for each in results if each.state.cause or each.source == "adopted"]
        if adopted := sorted({c.path for c in results if c.source == "adopted" and c.state is OK}):
            yield f"Adopted {len(adopted)} file(s) of your own, such as {adopted[0]}."
        yield from _on_faulty(results)
        dialogues = list(self._materials.dialogues.values())
        yield from utterance_notices(dialogues)
        yield from self._materials.tone_sets.notices()
        yield from reply_notices(dialogues if "respond" in self._study.tasks else [])
        unrecorded = Counter(c.task for c in results if c.state.cause == "no_recording")
        for task, count in unrecorded.items():
            yield f"{RECORDED} leaves {count} dialogue(s) out of {task}, for want of a recording."
        if not self._study.uses_recordings and any(dialogue.recordings for dialogue in dialogues):
            yield f'The pool names recordings, and nothing uses them. Add "{RECORDED}" to variants.'

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        task = "classify" if "classify" in self._study.tasks else "respond"
        first_of_each: dict[str, str] = {}
        for name in self._study.variants:
            if self._study.variant(name).speaking:
                first_of_each.setdefault(self._study.voice_of(name)[0], name)
        for entry, name in first_of_each.items():
            for call, fault in self._speech.calls(
                self._materials.shown(dialogue, name), task, name
            )[:1]:
                entry = self._study.variant(name).family if entry != "tts" else entry
                yield Probe(entry, "speech out", partial(self._state_of, call, fault))

    def _state_of(self, call: Call, fault: Fault) -> State:
        return self._answers.ask(call, fault)[0]

    def artifact(
        self, dialogue: Dialogue, task: str, variant: str, write: bool = False
    ) -> Artifact:
        """With `write`, whatever needs no call is rendered and put in its place."""
        key = dialogue.id, task, variant
        if not (artifact := self._materials.memory.recall(key)):
            artifact = self._look_up(dialogue, task, variant, write)
            self._materials.memory.keep(key, artifact, is_final=artifact.state is OK)
        return artifact

    def _look_up(self, dialogue: Dialogue, task: str, variant: str, write: bool) -> Artifact:
        own = self._study.variant(variant)
        file = self._folder.file(f"{task}/{self.stems[dialogue.id]}-{own.file_suffix}")
        blank = Artifact(self._materials.shown(dialogue, variant), task, variant, file.path, OK)
        is_unasked = own.tone and task == "respond" and not self._has_crossed_replies
        if not dialogue.takes(task) or is_unasked:
            return replace(blank, state=UNSUPPORTED)
        if file.is_users_own:
            try:
                adopted = self._folder.adopt(file, own.modality, self._standing_for(blank))
                return replace(blank, content=adopted, source="adopted")
            except BadFile as error:
                return replace(blank, state=impossible("bad_file", str(error)), source="adopted")
        self._folder.mend_store_from(file)
        try:
            made = self._render(blank, file, write)
        except LacksGlyphs as lacking:
            made = replace(blank, state=lacking.state, missing_glyphs=lacking.characters)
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

    @cached_property
    def _has_crossed_replies(self) -> bool:
        """Every tone is as much speech again, so it is made only for a model that answers it."""
        study = self._study
        crossed = [name for name in study.variants if study.variant(name).tone]
        models = [name for name in study.candidates("text") if name != HUMAN]
        return any(study.takes(model, variant) for model in models for variant in crossed)

    def _standing_for(self, artifact: Artifact) -> str:
        """All of its dialogue that a file in its place would show."""
        dialogue = artifact.dialogue
        turns = [(turn.speaker, turn.text) for turn in dialogue.turns_for(artifact.task)]
        is_unwritten = not all(text for _, text in turns)
        sounds = [recording.path.name for recording in dialogue.recordings if is_unwritten]
        variant = self._study.variant(artifact.variant)
        tone = [variant.tone] if variant.tone else []
        return digest(turns, sounds, variant.shows_situation and dialogue.situation, *tone)

    def _render(self, blank: Artifact, file: File, write: bool) -> Artifact:
        variant = self._study.variant(blank.variant)
        if variant.speaking:
            made = self._voiced(blank, None if variant.steps[1:] else file, write)
        else:
            made = self._source(blank, variant.source, file, write)
        for number in range(bool(variant.speaking), len(variant.steps)):
            if made.content is None or not made.may_be_sent:
                raise Blocked(made.state)
            content = self._stepping.after(blank.variant, number, made.content, write)
            stretch = _seconds(content) / _seconds(made.content)
            made = replace(made, content=content, pause_seconds=made.pause_seconds * stretch)
            made = replace(made, pace=max(1, made.pace / stretch), stretch=made.stretch * stretch)
        if isinstance(made.content, Media) and made.content.kind == "image":
            return replace(made, pages=self._stepping.pages(made.content))
        return made

    def _source(self, blank: Artifact, source: str, file: File, write: bool) -> Artifact:
        dialogue, task = blank.dialogue, blank.task
        if source == RECORDINGS:
            spoken = self._speech.recorded(dialogue, task, file, write)
            return replace(blank, content=spoken.clip, pause_seconds=spoken.pause_seconds)
        if source in (TURNS, SITUATION_AND_TURNS):
            _require_transcript(dialogue)
            language = self._study.in_language_of(blank.variant).wording
            heading = language.heading(dialogue.situation) if source != TURNS else ""
            return replace(blank, content=heading + transcript(dialogue.turns_for(task)))
        other = self.artifact(dialogue, task, source, write)
        if other.content is None or not other.may_be_sent:
            raise Blocked(other.state)
        made = replace(blank, content=other.content, stretch=other.stretch)
        return replace(made, pause_seconds=other.pause_seconds, pace=other.pace)

    def _voiced(self, blank: Artifact, file: File | None, write: bool) -> Artifact:
        dialogue, task, variant = blank.dialogue, blank.task, blank.variant
        _require_transcript(dialogue)
        spoken = self._speech.voiced(dialogue, task, variant, file, write)
        state = self._speech.fitness(dialogue, task, variant, spoken)
        made = replace(blank, content=spoken.clip, state=state, may_be_sent=state is OK)
        return replace(made, pause_seconds=spoken.pause_seconds, pace=self._speech.pace(variant))


def _require_transcript(dialogue: Dialogue) -> None:
    if not all(turn.text for turn in dialogue.turns):
        raise Blocked(impossible("no_transcript", "the pool has a recording and no text"))


def _seconds(content: Part) -> float:
    return (content.seconds if isinstance(content, Media) else None) or 1


def _on_faulty(results: Sequence[Artifact]) -> Iterator[str]:
    by_cause = defaultdict(list)
    for result in results:
        if result.state.cause in (*FAULTS, *_UNFIT):
            by_cause[result.state.cause].append(result)
    for cause, faulty in by_cause.items():
        ids = list(dict.fromkeys(result.dialogue.id for result in faulty))
        where = ", ".join(ids[:_MOST_NAMED]) + (" and others" if ids[_MOST_NAMED:] else "")
        if cause == "missing_glyphs":
            why = f"the font lacks {named(''.join(result.missing_glyphs for result in faulty))}"
            why += (
                ". Set `font` to one that has them, edit the pool, or put your own picture there."
            )
        elif cause in FAULTS:
            why = f"{FAULTS[cause]}. Mend [tts], or put a clip of your own in its place."
        else:
            why = faulty[0].state.detail or ""
        variants = ", ".join(dict.fromkeys(result.variant for result in faulty))
        yield f"No model gets {variants} of {where}: {why}"
