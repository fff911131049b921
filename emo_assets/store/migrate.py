"""Opens a store, and brings what earlier formats wrote into today's. Nothing else knows them."""

import json
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.providers.decoding import served_model
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import NOT_IN_A_REQUEST
from emo_assets.records import digest
from emo_assets.store.database import open_database
from emo_assets.store.files import write_atomically
from emo_assets.store.journal import ENDING, Record, parsed, whole_lines
from emo_assets.store.schema import is_sound
from emo_assets.store.store import Store, is_of_earlier_format
from emo_assets.store.weights import folder_fingerprint
from emo_assets.study.schema import Study

PSEUDONYMS = "pseudonyms"
EARLIER_FINDINGS = ".decided-before-the-gate.json"
# An earlier digest of an engine's settings has every key but these, unless they are set.
_LATER_SETTINGS = {"shared_with_server", "whole_dialogue", "template_options", "moved_from"}
_LATER_SETTINGS |= {"pcm_rate", "keeps_answers"}


def open_store(study: Study, only_reads: bool = False) -> Store:
    """With `only_reads` the migration is made in memory, and so again at the next opening."""
    store = Store(study.data_path, only_reads)
    files = sorted(store.journal.folder.glob("[!.]*.jsonl"))
    earlier_files = [file for file in files if not file.name.endswith(ENDING)]
    if earlier_files or is_of_earlier_format(study.data_path):
        with nullcontext() if only_reads else store.lock("migrate"):
            if is_of_earlier_format(study.data_path):
                _take_from_tables(store)
            for file in earlier_files:
                _copy_forward(file, store, study)
        store.refresh()
    return store


def _copy_forward(file: Path, store: Store, study: Study) -> None:
    """The file stays as it is. A copy's name says how far it reaches, as the file may yet grow."""
    copies = file.parent.glob(f"{file.stem}-to-*{ENDING}")
    offset = max((int(copy.name.split("-")[-2]) for copy in copies), default=0)
    if not (lines := list(whole_lines(file, offset))):
        return
    earlier, records = _EarlierRecords(store, study), []
    for line in lines:
        record = parsed(line)
        with suppress(AttributeError, LookupError, TypeError):
            record = earlier.completed(record)
        # A damaged line is kept, so that every later reading names it too.
        records.append(record if is_sound(record) else {"unsound": line.decode(errors="replace")})
    offset += sum(map(len, lines))
    store.add_earlier(f"{file.stem}-to-{offset}{ENDING}", records)


class _EarlierRecords:
    """What a record does not say is taken from its entry, as that is at the upgrade."""

    def __init__(self, store: Store, study: Study) -> None:
        self._store, self._study = store, study
        self._engines = {entry: study.answering(own) for entry, own in study.engines()}
        for section, entries in (("models", study.models), ("judges", study.judges)):
            self._engines |= {f"{section}.{name}": own.engine for name, own in entries.items()}
        self._digests = {}
        for engine in self._engines.values():
            for without in (set(), NOT_IN_A_REQUEST):
                settings = _as_digested(engine.model_dump(mode="json", exclude=without))
                self._digests[digest(settings)] = engine.digest_of_settings(without)

    def completed(self, record: Record) -> Record:
        for name in record.keys() & {"settings", "rejected_with"}:
            record[name] = self._digests.get(record[name], record[name])
        if record["type"] != "answer":
            return record
        engine = self._engines.get(record["owner"])
        if engine and engine.account != record["account"]:
            engine = None
        return {
            "defaults": 2 if record.get("is_logged") else 1,
            "engine": engine and engine.first_identity,
            "host": self._host_of(record, engine),
            "served": self._served_by(record, engine),
            **record,
        }

    def _host_of(self, record: Record, own: Engine | None) -> str | None:
        """An entry that was renamed is known by its model."""
        for engine in [own] if own else self._engines.values():
            if engine.account == record["account"]:
                return engine.host
        return None

    def _served_by(self, record: Record, own: Engine | None) -> str | None:
        if record["format"] in ("plain", "flac", "sound"):
            return folder_fingerprint(self._study, own, self._store) if own else None
        raw = self._store.raw(record)
        return served_model(raw) if raw else None


def _as_digested(settings: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in settings.items() if value or name not in _LATER_SETTINGS}
    if kept.get("storage"):
        kept["storage"] = _as_digested(kept["storage"])
    return kept


def _take_from_tables(store: Store) -> None:
    """Only they held the raters' pseudonyms, and the sentences that the user has seen."""
    data_dir = store.root.parent
    with suppress(InputError), open_database(data_dir) as database:
        if not store.only_reads:
            decided = database.dicts("FROM findings WHERE is_decided ORDER BY position")
            write_atomically(data_dir / EARLIER_FINDINGS, json.dumps(decided).encode())
    with suppress(InputError), open_database(data_dir) as database:
        aliases = dict(database.query("SELECT rater, alias FROM intermediate.rater_aliases").rows)
        store.derive(PSEUDONYMS, aliases.copy, durable=True)
    if not store.only_reads:
        store.mark_format()
