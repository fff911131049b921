"""The sound files that a pool names, taken into the store as WAVs."""

import hashlib
from collections.abc import Iterable
from functools import cache, partial

from emo_assets import audio
from emo_assets.errors import InputError
from emo_assets.pipeline.render.folder import MAX_ADOPTED_MB
from emo_assets.records import Dialogue, Media, Recording, digest
from emo_assets.store.journal import Record
from emo_assets.store.store import Store
from emo_assets.study.schema import Study


class Recordings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.media = cache(self._media)

    def check(self, study: Study, dialogues: Iterable[Dialogue]) -> None:
        """One error for the first bad file, so that none is found after a call was paid for."""
        errors = []
        for dialogue in dialogues if study.uses_recordings else []:
            for recording in dialogue.recordings:
                try:
                    self.media(recording)
                except InputError as error:
                    errors.append(error)
        if errors:
            others = f" {len(errors) - 1} more cannot be used either." if errors[1:] else ""
            raise InputError(f"{errors[0]}{others}")

    def _media(self, recording: Recording) -> Media:
        try:
            stat = recording.path.stat()
            if stat.st_size > MAX_ADOPTED_MB * 1e6:
                raise audio.BadAudio("too_long", f"over the limit of {MAX_ADOPTED_MB} MB")
            key = digest("recording", str(recording.path), stat.st_size, stat.st_mtime_ns)
            take_in = partial(self._take_in, recording)
            return self._store.media(self._store.derive(key, take_in, holds=self._store.has_whole))
        except FileNotFoundError:
            problem = "no such file. Paths are relative to the pool"
        except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
            problem = f"{error.strerror}. Name a sound file that can be read"
        except audio.BadAudio as error:
            is_too_long = error.cause == "too_long"
            fix = (
                "Cut it shorter" if is_too_long else "Replace it with a WAV, FLAC, MP3 or Ogg file"
            )
            problem = f"{error}. {fix}"
        raise InputError(f"{recording.place}: the recording {recording.path}: {problem}.")

    def _take_in(self, recording: Recording) -> Record:
        """By content, so that no new decoder can change what a paid call heard."""
        data = recording.path.read_bytes()

        def decode() -> Record:
            clip = audio.read_speech(data)
            return self._store.put_media("audio", clip.wav(), clip.seconds)

        key = digest("adopted", "audio", hashlib.sha256(data).hexdigest())
        return self._store.derive(key, decode, holds=self._store.has_whole)
