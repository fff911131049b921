"""Replies that were made elsewhere, entered as a model."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from emo_assets.audio import BadAudio, read_speech
from emo_assets.calls.call import Answer
from emo_assets.calls.state import OK, UNSUPPORTED, Blocked, State, impossible
from emo_assets.errors import InputError
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets.records import HUMAN, Sample, digest
from emo_assets.stimuli.folder import MAX_ADOPTED_MB
from emo_assets.stimuli.naming import file_stems
from emo_assets.store.files import write_atomically
from emo_assets.store.store import Store
from emo_assets.study.engines import Imported
from emo_assets.study.location import imported_models_dir
from emo_assets.study.roles import Model
from emo_assets.study.schema import NAME_PATTERN, NAME_RULE, Study
from emo_assets.study.variants import VARIANTS

_TASKS = ("classify", "respond")


def _shown(sample: Sample, task: str) -> str:
    """A reply belongs to the dialogue as it was, and goes stale when that is edited."""
    return digest(sample.id, [asdict(turn) for turn in sample.turns_for(task)])


def _manifest_path(store: Store, name: str) -> Path:
    return imported_models_dir(store.root.parent) / f"{name}.json"


def _stored_replies(store: Store, name: str) -> dict[str, dict[str, Any]]:
    path = _manifest_path(store, name)
    return json.loads(path.read_bytes())["replies"] if path.exists() else {}


class ImportedOutputs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._replies = cache(lambda name: _stored_replies(store, name))

    def reply(
        self, name: str, model: Model, task: str, sample: Sample, variant: str
    ) -> tuple[State, Answer]:
        replies = self._replies(name).get(f"{task}/{variant}")
        if not replies:
            raise Blocked(UNSUPPORTED)
        if not (reply := replies.get(_shown(sample, task))):
            detail = "no reply was imported, or the dialogue has been edited since"
            raise Blocked(impossible("not_imported", detail))
        speech = self._store.media(reply["audio"]) if "audio" in reply else None
        text, reasoning, _ = separate_reasoning(reply.get("text", ""))
        answer = Answer(text, speech, reasoning=reasoning)
        if not answer.text and not speech:
            return impossible("empty"), answer
        if task == "respond" and model.speaks and not speech:
            return State("no_audio", "not_imported"), answer
        return OK, answer


def import_outputs(study: Study, samples: Sequence[Sample], name: str, folder: Path) -> int:
    """Check every file, then store them all. Returns how many there were."""
    if not NAME_PATTERN.fullmatch(name) or name == HUMAN:
        raise InputError(f"'{name}' cannot name a model. {NAME_RULE} '{HUMAN}' is reserved.")
    if name in study.models and not isinstance(study.models[name].engine, Imported):
        raise InputError(f"{study.file}: models.{name} is already a model. Choose another name.")
    store = Store(study.data_path)
    files = _reply_files(samples, folder)
    for file, _, _ in files:
        _read(file)
    with store.lock("imports"):
        replies = _stored_replies(store, name)
        for file, group, shown in files:
            reply = replies.setdefault(group, {}).setdefault(shown, {})
            content = _read(file)
            if isinstance(content, str):
                reply["text"] = content
            else:
                reply["audio"] = store.put_media("audio", *content)
        speaks = any("audio" in reply for group in replies.values() for reply in group.values())
        modalities = {
            "inputs": sorted({VARIANTS[group.split("/")[1]].modality for group in replies}),
            "outputs": ["text", "audio"] if speaks else ["text"],
        }
        store.mark_format()
        manifest = {"modalities": modalities, "replies": replies}
        write_atomically(_manifest_path(store, name), json.dumps(manifest).encode())
    return len(files)


def _reply_files(samples: Sequence[Sample], folder: Path) -> list[tuple[Path, str, str]]:
    stems = file_stems(sample.id for sample in samples)
    expected = {
        f"{stem}-{variant}": (sample, variant)
        for sample in samples
        for stem in (sample.id, stems[sample.id])
        for variant in VARIANTS
    }
    files = []
    for task in _TASKS:
        for file in sorted((folder / task).glob("[!.]*")):
            if file.suffix.lower() not in (".txt", ".wav"):
                if file.name.lower() in ("thumbs.db", "desktop.ini"):
                    continue
                raise InputError(f"{file}: neither .txt nor .wav. Convert it, or move it away.")
            if not (match := expected.get(unicodedata.normalize("NFC", file.stem).strip())):
                raise InputError(
                    f"{file}: names no dialogue and variant of this study. "
                    f"Name it like {stems[samples[0].id]}-text-bare{file.suffix}."
                )
            files.append((file, f"{task}/{match[1]}", _shown(match[0], task)))
    if not files:
        raise InputError(f"{folder}: no replies. Put them in its classify/ and respond/ folders.")
    return files


def _read(file: Path) -> str | tuple[bytes, float]:
    if file.stat().st_size > MAX_ADOPTED_MB * 1e6:
        raise InputError(f"{file}: over the limit of {MAX_ADOPTED_MB} MB. Shorten it.")
    try:
        if file.suffix.lower() == ".txt":
            return unicodedata.normalize("NFC", file.read_text(encoding="utf-8-sig")).strip()
        clip = read_speech(file.read_bytes())
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it again as UTF-8.") from None
    except BadAudio as error:
        raise InputError(f"{file}: {error}. Replace or remove it.") from None
    return clip.wav(), clip.seconds
