"""Replies that were made elsewhere, entered as a model."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from emo_assets.calls.call import Answer
from emo_assets.calls.state import OK, UNSUPPORTED, Blocked, State, impossible
from emo_assets.errors import InputError
from emo_assets.names import lookalikes
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets.records import HUMAN, MAX_REPLY_CHARACTERS, Dialogue, digest
from emo_assets.store.files import read_json, write_atomically
from emo_assets.store.store import Store
from emo_assets.study.entries import NAME_PATTERN, NAME_RULE, Model
from emo_assets.study.location import imported_models_dir
from emo_assets.study.schema import Study

# By task, variant and dialogue: its `text`, its `audio`, or both.
Replies = dict[tuple[str, str, Dialogue], dict[str, Any]]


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
        is_to_another_tone = reply and reply.get("tone") != self._study.variant(variant).tone
        if not reply or is_to_another_tone or (is_stale and self._study.tells_situation(variant)):
            detail = "no reply was imported, or the dialogue or its tone has been edited since"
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


def refuse_name(study: Study, name: str) -> None:
    if not NAME_PATTERN.fullmatch(name) or name == HUMAN:
        raise InputError(f"'{name}' cannot name a model. {NAME_RULE} '{HUMAN}' is reserved.")
    if name in study.models and study.models[name].engine.MAKES_CALLS:
        raise InputError(f"{study.file}: models.{name} is already a model. Choose another name.")
    if alike := lookalikes([name], [*study.models, HUMAN]):
        raise InputError(
            f"'{name}' would be counted apart from '{alike[0][1]}'. Use that name, or a new one."
        )


def enter_replies(study: Study, store: Store, name: str, given: Replies) -> list[str]:
    """Adds them to the model's earlier ones. Returns what to tell."""
    notes, known = [], study.known_variants
    with store.lock("imports"):
        replies = _stored_replies(store, name)
        for (task, variant, dialogue), new in given.items():
            own, shown = replies.setdefault(f"{task}/{variant}", {}), _shown(dialogue, task)
            own[shown], note = _merged(own.get(shown, {}), new)
            own[shown] |= {"situation": dialogue.situation, "tone": known[variant].tone}
            notes += [f"{task}/{variant} of {dialogue.id}: {note}"] if note else []
        speaks = any("audio" in reply for group in replies.values() for reply in group.values())
        variants = {group.split("/")[1] for group in replies}
        modalities = {
            "inputs": sorted({known[name].modality for name in variants if name in known}),
            "outputs": ["text", "audio"] if speaks else ["text"],
        }
        store.mark_format()
        manifest = {"modalities": modalities, "replies": replies}
        write_atomically(_manifest_path(store, name), json.dumps(manifest).encode())
    return notes


def _merged(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """Text and speech may come one after the other. But a changed half is another reply."""
    changed = [half for half in new if old.get(half, new[half]) != new[half]]
    if len(changed) != 1 or not {"text", "audio"} <= old.keys():
        return old | new, None
    which, other = ("text", "speech") if changed == ["text"] else ("speech", "text")
    if len(new) == 1:
        return new, f"its {which} changed, so its old {other} was dropped. Import the new one too."
    return new, f"its {which} changed and its {other} did not. Check that they still agree."
