"""Imports replies from a folder, with a file for each."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from emo_assets.audio import BadAudio, read_speech
from emo_assets.errors import InputError
from emo_assets.pipeline.answer.imported import Replies, enter_replies, refuse_name
from emo_assets.pipeline.render.folder import MAX_ADOPTED_MB, file_stems, hashed_stem
from emo_assets.records import MAX_REPLY_CHARACTERS, Dialogue
from emo_assets.store.migrate import open_store
from emo_assets.study.schema import Study

_TASKS = ("classify", "respond")
_SUFFIXES = (".txt", ".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm")


def import_outputs(
    study: Study, dialogues: Sequence[Dialogue], name: str, folder: Path
) -> tuple[int, list[str]]:
    """Check every file, then store them all. Returns how many there were, and what to tell."""
    refuse_name(study, name)
    files = _reply_files(study, dialogues, folder)
    for file, *_ in files:
        _read(file)
    notes = [
        f"{path} was skipped: only classify/ and respond/ are read."
        for path in sorted(folder.glob("[!.]*"))
        if path.name.lower() not in _TASKS and (path.is_dir() or path.suffix in _SUFFIXES)
    ]
    store = open_store(study)
    given: Replies = defaultdict(dict)
    for file, task, variant, dialogue in files:
        content = _read(file)
        if isinstance(content, str):
            given[task, variant, dialogue]["text"] = content
        else:
            given[task, variant, dialogue]["audio"] = store.put_media("audio", *content)
    return len(files), [*notes, *enter_replies(study, store, name, given)]


def _reply_files(
    study: Study, dialogues: Sequence[Dialogue], folder: Path
) -> list[tuple[Path, str, str, Dialogue]]:
    stems = file_stems(dialogue.id for dialogue in dialogues)
    expected = {
        f"{stem}-{variant}": (dialogue, variant)
        for dialogue in dialogues
        for stem in (dialogue.id, hashed_stem(dialogue.id))
        for variant in study.known_variants
    }
    files = []
    for task_folder in sorted(path for path in folder.glob("*") if path.name.lower() in _TASKS):
        for file in sorted(task_folder.glob("[!.]*")):
            if file.suffix.lower() not in _SUFFIXES:
                if file.name.lower() in ("thumbs.db", "desktop.ini"):
                    continue
                raise InputError(
                    f"{file}: neither .txt nor a sound file. Convert it, or move it away."
                )
            if not (match := expected.get(unicodedata.normalize("NFC", file.stem).strip())):
                raise InputError(
                    f"{file}: names no dialogue and variant of this study. "
                    f"Name it like {stems[dialogues[0].id]}-text-bare{file.suffix}."
                )
            files.append((file, task_folder.name.lower(), match[1], match[0]))
    if not files:
        raise InputError(f"{folder}: no replies. Put them in its classify/ and respond/ folders.")
    return files


def _read(file: Path) -> str | tuple[bytes, float]:
    if file.stat().st_size > MAX_ADOPTED_MB * 1e6:
        raise InputError(f"{file}: over the limit of {MAX_ADOPTED_MB} MB. Shorten it.")
    try:
        if file.suffix.lower() == ".txt":
            text = unicodedata.normalize("NFC", file.read_text(encoding="utf-8-sig")).strip()
            if len(text) > MAX_REPLY_CHARACTERS:
                raise InputError(f"{file}: over {MAX_REPLY_CHARACTERS} characters. Shorten it.")
            return text
        clip = read_speech(file.read_bytes())
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it again as UTF-8.") from None
    except BadAudio as error:
        raise InputError(f"{file}: {error}. Replace or remove it.") from None
    return clip.wav(), clip.seconds
