"""Whether each entry's name stands for answers of its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from emo_assets.calls.answers import Answers
from emo_assets.calls.provenance import role_of
from emo_assets.errors import InputError
from emo_assets.names import lookalikes
from emo_assets.providers.engine import Engine
from emo_assets.records import digest
from emo_assets.store.imports import changed_imports
from emo_assets.store.store import Store
from emo_assets.store.weights import folder_fingerprint
from emo_assets.study.entries import Entry
from emo_assets.study.schema import Study

# A place in study.toml, and the server that answered for it.
Origin = tuple[str, str]
_IF_ANOTHER = 'If it is another model, set revision = "some label"'


class Notice(NamedTuple):
    place: str
    finding: str
    fix: str

    @property
    def text(self) -> str:
        return f"{self.place}: {self.finding}. {self.fix}"


def refuse_borrowed_answers(store: Store, study: Study) -> None:
    """A call's key leaves out the server. With a new name too, nothing says that it is the same."""
    for place, endpoint, origins in _endpoints(store, study):
        linked = {place, endpoint.host, *(url.rstrip("/") for url in endpoint.moved_from)}
        while (
            more := {part for origin in origins if linked & set(origin) for part in origin} - linked
        ):
            linked |= more
        for entry, host in sorted(origins):
            if entry not in linked:
                raise InputError(
                    f"{study.file}: {place} would be given the answers of {entry} at {host}, which "
                    f'has the same model name. If that server moved, add moved_from = "{host}". '
                    f"{_IF_ANOTHER}."
                )


def changed_entries(answers: Answers, study: Study) -> dict[str, str]:
    """By place, the question to each entry that another model may now answer for."""
    questions = {}
    for entry, own in study.engines():
        engine = study.answering(own)
        weights = folder_fingerprint(study, engine, answers.store)
        if question := answers.provenance.question(entry, engine, weights):
            questions[entry] = question
    return questions


def entry_notices(store: Store, study: Study) -> Iterator[Notice]:
    """What to know before spending anything."""
    for file in changed_imports(store):
        fix = "Restore it, or delete it and import its verdicts again."
        yield Notice("store", f"{file} has changed since it was imported", fix)
    if damaged := store.damaged_records:
        finding = f"{len(damaged)} damaged record(s) are skipped, the first in {damaged[0]}"
        yield Notice("store", finding, "Restore that file, or a call that it held is made again.")
    for section, entries in (("models", study.active_models), ("judges", study.active_judges)):
        yield from _twins(section, entries)
        for name, other in lookalikes(entries):
            yield Notice(f"{section}.{name}", f"its name looks like {other}", "Rename one.")
    for name, model in study.active_models.items():
        if model.repeats > 1 and model.engine.is_greedy:
            finding = (
                f"its decoding is greedy or seeded, so its {model.repeats} repeats will be equal"
            )
            yield Notice(
                f"models.{name}", finding, "Have it sample in `params`, or remove `repeats`."
            )


def _twins(section: str, entries: Mapping[str, Entry]) -> Iterator[Notice]:
    alike = defaultdict(list)
    for name, entry in entries.items():
        question = entry.model_dump(mode="json", include={"modality", "mode", "rubric", "outputs"})
        if entry.engine.MAKES_CALLS:
            alike[digest(entry.fingerprint, question)].append(f"{section}.{name}")
    for first, *others in (names for names in alike.values() if len(names) > 1):
        finding = f"it shares one set of answers with {' and '.join(others)}, paid for once"
        yield Notice(
            first, finding, "They are no separate runs unless each has its own `revision`."
        )


def _endpoints(store: Store, study: Study) -> Iterator[tuple[str, Engine, set[Origin]]]:
    """Each endpoint, and where the answers that it would find have come from."""
    origins: dict[tuple[str, str], set[Origin]] = defaultdict(set)
    for record in store.answer_log.copy():
        if record["host"]:
            entry = record["owner"]
            origins[role_of(entry), record["engine"]].add((entry, record["host"]))
    for entry, engine in study.engines():
        if engine.host:
            yield entry, engine, origins[role_of(entry), engine.identity]
