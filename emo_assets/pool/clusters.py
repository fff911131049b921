"""Which dialogues are no independent evidence, and so count as one in every interval and test."""

from collections.abc import Callable, Iterable, Iterator

from emo_assets.pool.layout import our_name
from emo_assets.pool.tone_sets import words_key
from emo_assets.records import Dialogue, Recording
from emo_assets.study.schema import Study


def clusters_of(
    study: Study, dialogues: Iterable[Dialogue], content_of: Callable[[Recording], str]
) -> dict[str, str]:
    """For each dialogue, the least id among those that it is linked to, directly or not."""
    parents: dict[str, str] = {}
    first_with: dict[object, str] = {}

    def root(sample_id: str) -> str:
        while parents[sample_id] != sample_id:
            parents[sample_id] = parents[parents[sample_id]]
            sample_id = parents[sample_id]
        return sample_id

    for dialogue in dialogues:
        parents[dialogue.id] = dialogue.id
        for link in _links(study, dialogue, content_of):
            least, other = sorted(
                (root(dialogue.id), root(first_with.setdefault(link, dialogue.id)))
            )
            parents[other] = least
    return {sample_id: root(sample_id) for sample_id in parents}


def _links(
    study: Study, dialogue: Dialogue, content_of: Callable[[Recording], str]
) -> Iterator[object]:
    if study.cluster_by:
        yield "column", dialogue.column(our_name(study, study.cluster_by))
    if study.same_words:
        yield "set", words_key(study, dialogue)
    if dialogue.utterance_of:
        # Many conversations open with the same "Hi.", which does not make them one.
        yield "utterance of", dialogue.utterance_of
        return
    task = "respond" if "respond" in study.tasks and dialogue.takes("respond") else "classify"
    words = tuple(turn.text for turn in dialogue.turns_for(task))
    yield words, tuple(map(content_of, dialogue.recordings if study.uses_recordings else []))
