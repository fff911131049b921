"""Artifacts: each dialogue as the text, picture and speech files that models are shown."""

import hashlib
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from emo_assets import audio
from emo_assets.font import missing_glyphs
from emo_assets.records import Media, Part, Sample, digest
from emo_assets.steps.answers import Answers, needs_speech
from emo_assets.steps.cells import OK, WAITING, Artifact, Blocked, State
from emo_assets.steps.speech import derived_clip, speech_call
from emo_assets.stimuli import picture
from emo_assets.stimuli.naming import file_stems
from emo_assets.store.files import write_atomically
from emo_assets.study.schema import Study
from emo_assets.study.variants import VARIANTS
from emo_assets.study.wording import NEUTRAL_TONE

MAX_ADOPTED_MB = 250


class Renderer:
    def __init__(self, study: Study, samples: Sequence[Sample], answers: Answers) -> None:
        self._study = study
        self._answers = answers
        self._store = answers.store
        self._folder = study.data_path / "artifacts"
        self.stems = file_stems(sample.id for sample in samples)

    def written_with(self, variant: str) -> list[str]:
        """Text and pictures are free, so the first variant of their kind writes its siblings."""
        modality = VARIANTS[variant].modality
        evaluated = [name for name in self._study.variants if VARIANTS[name].modality == modality]
        if modality == "audio" or variant != evaluated[0]:
            return [variant]
        kin = (name for name, other in VARIANTS.items() if other.modality == modality)
        return [variant, *(name for name in kin if name not in evaluated)]

    def artifact(self, sample: Sample, task: str, variant: str, write: bool = False) -> Artifact:
        """With `write`, whatever needs no call is rendered and put in its place."""
        name = f"{task}/{self.stems[sample.id]}-{VARIANTS[variant].file_suffix}"
        path = self._folder / name
        made = partial(Artifact, sample, task, variant, path)
        present = self._hash_of_file(name, path)
        if present and digest("placed", name, present) not in self._store.notes:
            try:
                adopted = self._adopt(path, present, VARIANTS[variant].modality)
            except Blocked as blocked:
                return made(blocked.state, source="adopted")
            return made(OK, adopted, source="adopted")
        try:
            content, lacking = self._render(sample, task, variant, write)
        except Blocked as blocked:
            if present and write:
                path.unlink()  # ours, but of an earlier version of the dialogue
            return made(blocked.state)
        wanted = _sha256(content.encode()) if isinstance(content, str) else content.sha256
        if present != wanted and write:
            self._place(name, wanted, content)
        return made(OK if write or present == wanted else WAITING, content, missing_glyphs=lacking)

    def _render(self, sample: Sample, task: str, name: str, write: bool) -> tuple[Part, str]:
        variant = VARIANTS[name]
        if variant.modality == "audio":
            return self._speech(sample, task, variant.emotional, write), ""
        text = variant.compose(sample.situation, sample.turns_for(task))
        if variant.modality == "text":
            return text, ""
        key = digest("picture", picture.LAYOUT, text)
        if key not in self._store.notes and not write:
            raise Blocked(WAITING)
        stored = self._store.derive(
            key,
            lambda: (
                self._store.put_media("image", picture.draw(text))
                | {"missing_glyphs": missing_glyphs(text)}
            ),
        )
        return self._store.media(stored), stored["missing_glyphs"]

    def _speech(self, sample: Sample, task: str, emotional: bool, write: bool) -> Media:
        tone = (self._study.tone(sample.category) if emotional else None) or NEUTRAL_TONE
        speakers = list(dict.fromkeys(turn.speaker for turn in sample.turns))
        calls = [
            speech_call(
                self._study, "tts", self._study.tts, t.text, speakers.index(t.speaker), tone
            )
            for t in sample.turns_for(task)
            if any(character.isalnum() for character in t.text)  # "..." has no sound
        ]
        if not calls:
            raise Blocked(State("failed", "nothing_to_say", "no turn holds a word"))
        turns = [a.audio for a in self._answers.require_all(calls, needs_speech) if a.audio]
        pause = self._study.pause_seconds
        if sum((turn.seconds or 0) + pause for turn in turns) > audio.MAX_SECONDS:
            raise Blocked(State("failed", "too_long", f"over {audio.MAX_SECONDS} s of speech"))
        recipe = ("dialogue", [turn.sha256 for turn in turns], pause)
        if digest(*recipe) not in self._store.notes and not write:
            raise Blocked(WAITING)
        clips = (audio.load_clip(turn.path) for turn in turns)
        return derived_clip(self._store, recipe, lambda: audio.join(list(clips), pause))

    def _place(self, name: str, sha256: str, content: Part) -> None:
        # Noted first: a file that is there without its note would pass for the user's own.
        self._store.derive(digest("placed", name, sha256), lambda: True, durable=True)
        data = content.encode() if isinstance(content, str) else content.path.read_bytes()
        write_atomically(self._folder / name, data)
        self._store.derive(_stat_key(name, self._folder / name), lambda: sha256)

    def _hash_of_file(self, name: str, path: Path) -> str | None:
        try:
            with path.open("rb") as file:
                return self._store.derive(
                    _stat_key(name, path), lambda: hashlib.file_digest(file, "sha256").hexdigest()
                )
        except FileNotFoundError:
            return None

    def _adopt(self, path: Path, sha256: str, modality: str) -> Part:
        if path.stat().st_size > MAX_ADOPTED_MB * 1e6:
            raise _bad_file(path, f"over {MAX_ADOPTED_MB} MB")
        if modality == "text":
            try:
                text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).strip()
            except UnicodeDecodeError:
                raise _bad_file(path, "not UTF-8 text") from None
            if not text:
                raise _bad_file(path, "empty")
            return text
        key = digest("adopted", modality, sha256)
        return self._store.media(self._store.derive(key, lambda: self._copy_in(path, modality)))

    def _copy_in(self, path: Path, modality: str) -> dict[str, object]:
        data = path.read_bytes()
        if modality == "image":
            if not picture.is_png(data):
                raise _bad_file(path, "not a PNG")
            return self._store.put_media("image", data)
        try:
            clip = audio.read_speech(data)
        except audio.BadAudio as error:
            raise _bad_file(path, str(error)) from None
        return self._store.put_media("audio", clip.wav(), clip.seconds)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stat_key(name: str, path: Path) -> str:
    """Spares hashing gigabytes of unchanged speech at every start."""
    stat = path.stat()
    return digest("file", name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _bad_file(path: Path, problem: str) -> Blocked:
    return Blocked(State("failed", "bad_file", f"{path}: {problem}. Replace or remove it."))
