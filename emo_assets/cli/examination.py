"""Checks a study before anything is spent. It lists models, and never calls one."""

import shutil
from collections.abc import Iterator
from typing import NamedTuple

from emo_assets.calls.answers import Answers
from emo_assets.errors import InputError
from emo_assets.pipeline.entries import (
    Notice,
    changed_entries,
    entry_notices,
    refuse_borrowed_answers,
)
from emo_assets.pipeline.render.recordings import Recordings
from emo_assets.pool.dialogues import study_dialogues
from emo_assets.providers.base import Stopped
from emo_assets.providers.cards import card_of, visible_cards
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.engine import Use
from emo_assets.store.files import read_json
from emo_assets.store.migrate import open_store
from emo_assets.store.store import Store
from emo_assets.study.location import imported_models_dir
from emo_assets.study.schema import Study

# A generous allowance for speech: stimuli, replies, and the raw form of each.
_BYTES_PER_DIALOGUE_AND_VARIANT = 5e6
_LEAST_FREE_BYTES = 1e9
_MOST_LISTED = 20


class Finding(NamedTuple):
    level: str
    place: str
    finding: str
    fix: str = ""


def examine(study: Study) -> Iterator[Finding]:
    n_samples = 0
    try:
        dialogues, _ = study_dialogues(study)
        Recordings(study, Answers(open_store(study, only_reads=True))).take_in(dialogues)
        n_samples = len(dialogues)
        yield Finding("ok", "pool", f"{n_samples} dialogues")
    except InputError as error:
        yield Finding("error", "pool", "cannot be read", str(error))
    yield from _store(study)
    yield _disk(study, n_samples)
    yield from _gpus(study)
    site = study.site()
    uses = {f"models.{name}": model.use(name) for name, model in study.active_models.items()}
    uses |= {f"judges.{name}": judge.use(name) for name, judge in study.active_judges.items()}
    for entry, engine in study.engines():
        try:
            for level, finding, fix in engine.check(site, uses.get(entry, Use())):
                yield Finding(level, entry, finding, fix)
        except Stopped as stop:
            yield Finding("error", entry, stop.cause.replace("_", " "), str(stop))


def _store(study: Study) -> Iterator[Finding]:
    try:
        store = open_store(study, only_reads=True)
        for notice in (*losses(store), *entry_notices(store, study)):
            yield Finding("warning", *notice)
        refuse_borrowed_answers(store, study)
        for place, question in changed_entries(Answers(store), study).items():
            yield Finding("error", place, "another model may now answer for it", question)
    except InputError as error:
        yield Finding("error", "store", "cannot be used as it is", str(error))


def _disk(study: Study, n_samples: int) -> Finding:
    folder = next(path for path in (study.data_path, *study.data_path.parents) if path.exists())
    free = shutil.disk_usage(folder).free
    wanted = _LEAST_FREE_BYTES + n_samples * len(study.variants) * _BYTES_PER_DIALOGUE_AND_VARIANT
    sizes = f"{free / 1e9:.1f} GB free, about {wanted / 1e9:.1f} GB needed"
    if free < wanted:
        return Finding("error", "data_dir", sizes, "Free some space, or move data_dir.")
    return Finding("ok", "data_dir", sizes)


def _gpus(study: Study) -> Iterator[Finding]:
    local = [engine for _, engine in study.engines() if isinstance(engine, OnDevice)]
    present = [card.number for card in visible_cards() if card.description] if local else []
    # In a cluster the GPUs are on the workers' hosts, where this check is worth running too.
    level = "warning" if study.cluster else "error"
    for gpu in study.gpus if local else []:
        try:
            card = card_of(gpu)
        except Stopped as stop:
            yield Finding(level, f"gpus: {gpu}", "no such GPU", str(stop).partition(". ")[2])
            continue
        if card.description or card.name.startswith("MIG-"):
            yield Finding("ok", f"gpus: {gpu}", card.description or card.name)
        else:
            fix = "Run `emo doctor` where the GPUs are, or remove `gpus`."
            yield Finding(level, f"gpus: {gpu}", "nvidia-smi does not list it here", fix)
    if present and not study.gpus:
        fix = f"Add gpus = {present} to the top of study.toml."
        yield Finding("warning", "gpus", "models would run on the CPU", fix)


def losses(store: Store) -> Iterator[Notice]:
    """What no run can make again for nothing."""
    found = [
        Notice(
            record["owner"],
            f"a {record['task']} reply is damaged or gone: {store.blob_path(record['blob'])}",
            "Restore it from a backup, or pay again with `emo run --retry-failed`.",
        )
        for (key, attempt), record in store.answers.items()
        if "blob" in record
        and (key, attempt + 1) not in store.answers
        and not store.hashes_right(record["blob"])
    ]
    for manifest in sorted(imported_models_dir(store.root.parent).glob("[!.]*.json")):
        groups = read_json(manifest)["replies"].values()
        clips = {
            reply["audio"]["blob"]
            for group in groups
            for reply in group.values()
            if "audio" in reply
        }
        if lost := [name for name in clips if not store.hashes_right(name)]:
            finding = f"{len(lost)} imported clip(s) are damaged or gone"
            found.append(Notice(f"models.{manifest.stem}", finding, "Import them again."))
    yield from found[:_MOST_LISTED]
    if len(found) > _MOST_LISTED:
        yield Notice("store", f"{len(found) - _MOST_LISTED} more are lost", "Restore store/blobs.")
