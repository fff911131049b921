"""The sound files that a pool names, taken into the store as WAVs when they are first needed."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from emo_assets import audio
from emo_assets.calls.answers import Answers
from emo_assets.errors import InputError
from emo_assets.pipeline.render.folder import MAX_ADOPTED_MB, decoded_into, is_decoded_whole
from emo_assets.records import Dialogue, Media, Recording, digest
from emo_assets.store.journal import Record
from emo_assets.study.schema import Study


class Recordings:
    def __init__(self, study: Study, answers: Answers) -> None:
        self._study, self._answers, self._store = study, answers, answers.store
        self.sha256 = cache(self._sha256)

    def check_presence(self, dialogues: Iterable[Dialogue]) -> None:
        """It opens no file."""
        self._check(dialogues, _size_and_time)

    def take_in(self, dialogues: Iterable[Dialogue]) -> None:
        """Before any call for these dialogues, so that no bad file is found after one."""
        self._check(dialogues, partial(self.media, now=True))

    def _check(self, dialogues: Iterable[Dialogue], look: Callable[[Recording], object]) -> None:
        errors = []
        for dialogue in dialogues if self._study.uses_recordings else []:
            for recording in dialogue.recordings:
                try:
                    look(recording)
                except InputError as error:
                    errors.append(error)
        if errors:
            others = f" {len(errors) - 1} more cannot be used either." if errors[1:] else ""
            raise InputError(f"{errors[0]}{others}")

    def media(self, recording: Recording, now: bool = False) -> Media:
        """Without `now`, one that was never taken in raises `Blocked`.

        It is kept by its content, so that no new decoder can change what a paid call heard.
        """
        key = digest("adopted", "audio", self.sha256(recording))
        decode, holds = (
            partial(self._decode, recording, key),
            partial(is_decoded_whole, self._store),
        )
        return self._store.media(self._answers.derived.get(key, ".wav", decode, now, holds))

    def _sha256(self, recording: Recording) -> str:
        if recording.data:
            return hashlib.sha256(recording.data).hexdigest()
        return self._store.derive(
            digest("sound file", str(recording.path), _size_and_time(recording)),
            lambda: hashlib.sha256(_bytes_of(recording)).hexdigest(),
            holds=lambda value: isinstance(value, str),
        )

    def _decode(self, recording: Recording, key: str) -> Record:
        with _naming(recording):
            decoded = decoded_into(self._store, _bytes_of(recording))
        earlier: Any = self._store.notes.get(key)
        was_misread = self._store.has_whole(earlier) and earlier["blob"] != decoded["blob"]
        if was_misread and not self._study.redo_misread:
            raise InputError(
                f"{recording.place}: an earlier release sent only a part of {recording.path}. To "
                "ask again with all of it, put redo_misread = true at the top of study.toml."
            )
        return decoded


def _size_and_time(recording: Recording) -> tuple[int, int]:
    with _naming(recording):
        stat = recording.path.stat() if not recording.data else None
        if stat and stat.st_size > MAX_ADOPTED_MB * 1e6:
            raise audio.BadAudio("too_long", f"over the limit of {MAX_ADOPTED_MB} MB")
    return (stat.st_size, stat.st_mtime_ns) if stat else (0, 0)


def _bytes_of(recording: Recording) -> bytes:
    with _naming(recording):
        return recording.data or recording.path.read_bytes()


@contextmanager
def _naming(recording: Recording) -> Iterator[None]:
    try:
        yield
        return
    except FileNotFoundError:
        problem = "no such file. Paths are relative to the pool"
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        problem = f"{error.strerror}. Name a sound file that can be read"
    except audio.BadAudio as error:
        is_too_long = error.cause == "too_long"
        fix = "Replace it with a whole WAV, FLAC, MP3, Ogg, m4a or webm file"
        problem = f"{error}. {'Cut it shorter' if is_too_long else fix}"
    raise InputError(f"{recording.place}: the recording {recording.path}: {problem}.")
