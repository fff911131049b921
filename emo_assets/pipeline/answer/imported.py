"""Replies that were made elsewhere, entered as a model."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from emo_assets.audio import BadAudio, read_speech
from emo_assets.calls.call import Answer
from emo_assets.calls.state import OK, UNSUPPORTED, Blocked, State, impossible
from emo_assets.errors import InputError
from emo_assets.names import lookalikes
from emo_assets.pipeline.render.folder import MAX_ADOPTED_MB, file_stems, hashed_stem
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets.records import HUMAN, MAX_REPLY_CHARACTERS, Dialogue, digest
from emo_assets.store.files import read_json, write_atomically
from emo_assets.store.migrate import open_store
from emo_assets.store.store import Store
from emo_assets.study.entries import Model
from emo_assets.study.location import imported_models_dir
from emo_assets.study.schema import NAME_PATTERN, NAME_RULE, Study

_TASKS = ("classify", "respond")
_SUFFIXES = (".txt", ".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm")


def _shown(dialogue: Dialogue, task: str) -> str:
    """A reply belongs to the dialogue as it was, and goes stale when that is edited."""
    return digest(
        dialogue.id, [{"speaker": t.speaker, "text": t.text} for t in dialogue.turns_for(task)]
    )


def _manifest_path(store: Store, name: str) -> Path:
    return imported_models_dir(store.root.parent) / f"{name}.json"


def _stored_replies(store: Store, name: str) -> dict[str, dict[str, Any]]:
    path = _manifest_path(store, name)
    return read_json(path)["replies"] if path.exists() else {}


class ImportedOutputs:
    def __init__(self, study: Study, store: Store) -> None:
        self._study = study
        self._store = store
        self._replies = cache(lambda name: _stored_replies(store, name))

    def reply(
        self, name: str, model: Model, task: str, dialogue: Dialogue, variant: str
    ) -> tuple[State, Answer]:
        replies = self._replies(name).get(f"{task}/{variant}")
        if not replies:
            raise Blocked(UNSUPPORTED)
        reply = replies.get(_shown(dialogue, task))
        is_stale = reply and reply.get("situation", dialogue.situation) != dialogue.situation
        if not reply or (is_stale and self._study.tells_situation(variant)):
            detail = "no reply was imported, or the dialogue has been edited since"
            raise Blocked(impossible("not_imported", detail))
        if len(reply.get("text", "")) > MAX_REPLY_CHARACTERS:
            raise Blocked(impossible("too_large"))
        is_heard = "audio" in reply and self._store.has_whole(reply["audio"])
        speech = self._store.media(reply["audio"]) if is_heard else None
        text, reasoning, _ = separate_reasoning(reply.get("text", ""))
        answer = Answer(text, speech, reasoning=reasoning)
        if not answer.text and not speech:
            return impossible("empty"), answer
        if task == "respond" and model.speaks and not speech:
            return State("no_audio", "not_imported"), answer
        return OK, answer


def import_outputs(
    study: Study, dialogues: Sequence[Dialogue], name: str, folder: Path
) -> tuple[int, list[str]]:
    """Check every file, then store them all. Returns how many there were, and what to tell."""
    if not NAME_PATTERN.fullmatch(name) or name == HUMAN:
        raise InputError(f"'{name}' cannot name a model. {NAME_RULE} '{HUMAN}' is reserved.")
    if name in study.models and study.models[name].engine.MAKES_CALLS:
        raise InputError(f"{study.file}: models.{name} is already a model. Choose another name.")
    alike = lookalikes([name], [*study.models, HUMAN])
    if alike:
        raise InputError(
            f"'{name}' would be counted apart from '{alike[0][1]}'. Use that name, or a new one."
        )
    files = _reply_files(study, dialogues, folder)
    for file, _, _ in files:
        _read(file)
    notes = [
        f"{path} was skipped: only classify/ and respond/ are read."
        for path in sorted(folder.glob("[!.]*"))
        if path.name.lower() not in _TASKS and (path.is_dir() or path.suffix in _SUFFIXES)
    ]
    store = open_store(study)
    with store.lock("imports"):
        replies = _stored_replies(store, name)
        given: dict[tuple[str, Dialogue], dict[str, Any]] = defaultdict(dict)
        for file, group, dialogue in files:
            content = _read(file)
            if isinstance(content, str):
                given[group, dialogue]["text"] = content
            else:
                given[group, dialogue]["audio"] = store.put_media("audio", *content)
        for (group, dialogue), new in given.items():
            own, shown = replies.setdefault(group, {}), _shown(dialogue, group.split("/")[0])
            own[shown], note = _merged(own.get(shown, {}), new)
            own[shown]["situation"] = dialogue.situation
            notes += [f"{group} of {dialogue.id}: {note}"] if note else []
        speaks = any("audio" in reply for group in replies.values() for reply in group.values())
        known, variants = study.known_variants, {group.split("/")[1] for group in replies}
        modalities = {
            "inputs": sorted({known[name].modality for name in variants if name in known}),
            "outputs": ["text", "audio"] if speaks else ["text"],
        }
        store.mark_format()
        manifest = {"modalities": modalities, "replies": replies}
        write_atomically(_manifest_path(store, name), json.dumps(manifest).encode())
    return len(files), notes


def _merged(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """Text and speech may come one after the other. But a changed half is another reply."""
    changed = [half for half in new if old.get(half, new[half]) != new[half]]
    if len(changed) != 1 or not {"text", "audio"} <= old.keys():
        return old | new, None
    which, other = ("text", "speech") if changed == ["text"] else ("speech", "text")
    if len(new) == 1:
        return new, f"its {which} changed, so its old {other} was dropped. Import the new one too."
    return new, f"its {which} changed and its {other} did not. Check that they still agree."


def _reply_files(
    study: Study, dialogues: Sequence[Dialogue], folder: Path
) -> list[tuple[Path, str, Dialogue]]:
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
            files.append((file, f"{task_folder.name.lower()}/{match[1]}", match[0]))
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
