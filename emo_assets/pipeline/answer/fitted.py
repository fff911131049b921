"""The head of a probe: it names a clip after the nearest mean of other people's other words."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from emo_assets.calls.answers import needs_text
from emo_assets.calls.call import Answer, Call
from emo_assets.calls.state import OK, WAITING, Blocked, State, impossible
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import Materials
from emo_assets.pool.layout import our_name
from emo_assets.records import Dialogue, Request, digest
from emo_assets.study.schema import Study

# Part of the key under which its labels are kept.
_HEAD_VERSION = 1
# A partition names only so many of the others' calls at a time.
_MOST_AWAITED = 1_000

# A dialogue's id, and a variant.
Place = tuple[str, str]


def fitted_on(study: Study) -> dict[str, list[str]]:
    """For each variant, the others whose clips its head is fitted on too."""
    crossed = [name for name in study.variants_of("audio") if study.variant(name).tone]
    families = {name: study.members(study.variant(name).family) for name in crossed}
    return {name: [other for other in own if other != name] for name, own in families.items()}


class FittedHeads:
    def __init__(self, materials: Materials, artifacts: Artifacts) -> None:
        self._materials, self._artifacts = materials, artifacts
        self._study, self._answers = materials.study, materials.answers
        self._encodings: dict[tuple[str, str, str], Answer] = {}
        # Both by model and family. A state stands until the store has learnt something.
        self._labels: dict[tuple[str, str], dict[Place, str | None]] = {}
        self._held_up: dict[tuple[str, str], tuple[object, State]] = {}

    def state_of_encoding(self, name: str, dialogue: Dialogue, variant: str) -> State:
        try:
            self._encoding(name, dialogue, variant)
        except Blocked as blocked:
            return blocked.state
        return OK

    def reply(self, name: str, dialogue: Dialogue, variant: str) -> Answer:
        """It waits for every clip of the variant."""
        own = self._encoding(name, dialogue, variant)
        key, store = (name, self._study.variant(variant).family), self._materials.store
        if key not in self._labels:
            known = len(store.answers), len(store.notes), len(store.misses)
            if key in self._held_up and self._held_up[key][0] == known:
                raise Blocked(self._held_up[key][1])
            try:
                self._labels[key] = self._fit(self._all_encodings(*key))
            except Blocked as blocked:
                self._held_up[key] = known, blocked.state
                raise
        if not (label := self._labels[key][dialogue.id, variant]):
            why = "fewer than two labels are left among other speakers' other words"
            raise Blocked(impossible("too_few_to_fit", why))
        return Answer(self._materials.options(variant)[label], call_key=own.call_key)

    def _encoding(self, name: str, dialogue: Dialogue, variant: str) -> Answer:
        key = name, dialogue.id, variant
        if key not in self._encodings:
            clip = self._artifacts.artifact(dialogue, "classify", variant).to_send()
            engine = self._study.models[name].engine
            call = Call(f"models.{name}", engine, Request("encode", (clip,)))
            [self._encodings[key]] = self._answers.require_all([call], needs_text)
        return self._encodings[key]

    def _all_encodings(self, name: str, family: str) -> dict[Place, Answer]:
        """Without those that can never be had."""
        variants = [own for own in self._study.members(family) if self._study.takes(name, own)]
        found, awaited = {}, list[State]()
        with self._answers.tracer.aside():
            for dialogue in self._materials.dialogues.values():
                for variant in variants:
                    state = self.state_of_encoding(name, dialogue, variant)
                    if state is OK:
                        found[dialogue.id, variant] = self._encodings[name, dialogue.id, variant]
                    elif not state.settled:
                        awaited.append(state)
                if len(awaited) >= _MOST_AWAITED:
                    break
        if awaited:
            raise Blocked(State("pending", needs=tuple(c for own in awaited for c in own.needs)))
        # A forecast's answers come from no call, and hold no numbers.
        if not all(answer.call_key for answer in found.values()):
            raise Blocked(WAITING)
        return found

    def _fit(self, encodings: dict[Place, Answer]) -> dict[Place, str | None]:
        clips = [(self._materials.dialogues[sample_id], v) for sample_id, v in encodings]
        truth = [self._materials.tone_sets.tone_of(*clip) for clip in clips]
        ties = [self._ties(*clip) for clip in clips]

        def predict() -> list[str | None]:
            vectors = np.array([json.loads(answer.text) for answer in encodings.values()])
            return held_out_labels(vectors, truth, ties)

        calls = [answer.call_key for answer in encodings.values()]
        labels = self._materials.store.derive(digest(_HEAD_VERSION, calls, truth, ties), predict)
        return dict(zip(encodings, labels, strict=True))

    def _ties(self, dialogue: Dialogue, variant: str) -> list[str | None]:
        """A head never learns from a clip that shares one of these with the clip that it names."""
        columns = ["text", *(our_name(self._study, name) for name in self._study.same_words)]
        columns += ["speaker"] if self._study.variant(variant).is_recorded else []
        return [self._materials.clusters[dialogue.id], *map(dialogue.column, columns)]


def held_out_labels(
    vectors: NDArray[np.float64], truth: Sequence[str], ties: Sequence[Sequence[str | None]]
) -> list[str | None]:
    """The first tie is the cluster. Any other that all clips share, as one voice is, bars none."""
    cluster, *others = (
        np.unique(column, return_inverse=True)[1] for column in np.array(ties, str).T
    )
    codes = np.column_stack([cluster, *(column for column in others if column.any())])
    labels, true = np.unique(truth, return_inverse=True)
    found: list[str | None] = [None] * len(truth)
    groups, group_of = np.unique(codes, axis=0, return_inverse=True)
    for number, group in enumerate(groups):
        is_free = (codes != group).all(axis=1)
        if len(seen := np.unique(true[is_free])) < 2:
            continue
        means = np.array([vectors[is_free & (true == label)].mean(axis=0) for label in seen])
        spread = np.maximum(vectors[is_free].std(axis=0), 1e-9)
        for clip in np.flatnonzero(group_of == number):
            distances = np.square((vectors[clip] - means) / spread).sum(axis=1)
            found[clip] = str(labels[seen[distances.argmin()]])
    return found
