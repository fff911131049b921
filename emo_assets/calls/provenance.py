"""Who gave each stored answer. No key holds that, so a change is noticed here, before it mixes."""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from emo_assets.calls.call import Call
from emo_assets.providers.engine import Engine
from emo_assets.store.journal import Record
from emo_assets.store.store import Store


@cache
def role_of(place: str) -> str:
    """A model and a judge may have equal settings, and be on different servers."""
    return "tts" if place.endswith(".voice") else place.partition(".")[0]


@dataclass
class _Sources:
    # When each first answered.
    models: dict[str, float] = field(default_factory=dict)
    hosts: set[str] = field(default_factory=set)


class Provenance:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sources: dict[tuple[str, str], _Sources] = defaultdict(_Sources)
        self._n_read = 0
        self._reading = threading.RLock()

    def models(self, entry: str, engine: Engine) -> list[str]:
        """All that have answered for this entry, the earliest first."""
        with self._reading:
            firsts = self._sources_of(entry, engine).models
            return sorted(firsts, key=firsts.__getitem__)

    def is_another_models(self, call: Call, record: Record) -> bool:
        """The entry's own model is the first that answered for it."""
        served = record["served"]
        if served is None or served in call.engine.moved_from:
            return False
        with self._reading:
            if self._sources_of(call.entry, call.engine).models.keys() == {served}:
                return False
        names = self.models(call.entry, call.engine)
        return served != next((n for n in names if n not in call.engine.moved_from), served)

    def question(self, entry: str, engine: Engine, weights: str | None = None) -> str | None:
        """What study.toml must say before the entry may call. `weights` are in its folder now."""
        with self._reading:
            hosts = self._sources_of(entry, engine).hosts - {engine.host}
            names = self.models(entry, engine)
        names += [weights] if weights and names else []
        accepted = {address.rstrip("/") for address in engine.moved_from} | set(engine.moved_from)
        names = [name for name in dict.fromkeys(names) if name not in accepted]
        earlier = [*sorted(hosts - accepted), *names[:-1]]
        if not earlier:
            return None
        now = [engine.host if hosts - accepted else None, names[-1] if names[1:] else None]
        # For a model on the hub, a revision must be one that exists there.
        is_commit = bool(names[1:] and re.fullmatch("[0-9a-f]{40}", names[-1]))
        label = names[-1] if is_commit else "some label"
        moved_from = json.dumps([*engine.moved_from, *earlier])
        return (
            f"{entry} has answers from {' and '.join(earlier)}, and now has "
            f"{' and '.join(filter(None, now))} under the same name. If that is the same model, "
            f"moved, set moved_from = {moved_from}. If it is another model, set "
            f'revision = "{label}", and it is asked anew.'
        )

    def _sources_of(self, entry: str, engine: Engine) -> _Sources:
        for record in self._store.answer_log[self._n_read :]:
            self._n_read += 1
            sources = self._sources[role_of(record["owner"]), record["engine"]]
            if served := record["served"]:
                at: float = record["at"]
                sources.models[served] = min(at, sources.models.get(served, at))
            if record["host"]:
                sources.hosts.add(record["host"])
        return self._sources[role_of(entry), engine.identity]
