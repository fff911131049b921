"""Sets: the same words by the same speaker, once in each tone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from emo_assets.errors import suggest
from emo_assets.pool.layout import our_name
from emo_assets.records import Dialogue, digest
from emo_assets.study.pool_layout import WORDS_CATEGORY
from emo_assets.study.schema import Study

NEUTRAL = ("중립", "neutral")


class ToneSet(NamedTuple):
    id: str
    # By tone: the dialogue and the variant that have the words in it.
    clips: dict[str, tuple[Dialogue, str]]


def words_key(study: Study, dialogue: Dialogue) -> tuple[str, ...]:
    """Recordings that share it have the same words."""
    return tuple(dialogue.column(our_name(study, name)) or "" for name in study.same_words)


class ToneSets:
    def __init__(self, study: Study, dialogues: Sequence[Dialogue], categories: list[str]) -> None:
        self._study, self._dialogues, self._categories = study, dialogues, categories

    def tones(self, variant: str) -> list[str]:
        """Empty for a variant that has no sets."""
        if self._study.variant(variant).tone:
            return self._study.crossed_tones
        return self._recorded_tones if self._study.is_toned(variant) else []

    def tone_of(self, dialogue: Dialogue, variant: str) -> str:
        """For a variant with sets, how it is spoken; for any other, its label."""
        return self._study.variant(variant).tone or dialogue.category

    def set_of(self, dialogue: Dialogue, variant: str) -> ToneSet | None:
        """None unless it is in a whole one."""
        study = self._study
        if study.variant(variant).tone:
            members = study.members(study.variant(variant).family)
            clips = zip(study.crossed_tones, members, strict=True)
            return ToneSet(dialogue.id, {tone: (dialogue, member) for tone, member in clips})
        if not study.is_toned(variant) or not (set_id := self._set_ids.get(dialogue.id)):
            return None
        return ToneSet(set_id, {own.category: (own, variant) for own in self._whole[set_id]})

    def labels_of_words(self, dialogue: Dialogue, variant: str) -> Sequence[str]:
        """The emotion of its words alone, where that is known."""
        if self._study.variant(variant).tone:
            return dialogue.gold_labels
        given = dialogue.column(WORDS_CATEGORY) or ""
        return [self._spellings.get(given.casefold(), given)] if given else []

    def with_their_sets(self, sample_ids: Sequence[str]) -> list[str]:
        """No judge of tone can work on a part of a set."""
        found = list(sample_ids)
        for sample_id in sample_ids:
            found += [own.id for own in self._whole.get(self._set_ids.get(sample_id, ""), [])]
        return list(dict.fromkeys(found))

    def in_working_order(self) -> list[Dialogue]:
        """Set by set, so that scarce calls complete whole ones. `per_category` counts sets."""
        most, drawn = self._study.per_category, partial(digest, self._study.seed)
        in_sets = [
            own for name in sorted(self._whole, key=drawn)[:most] for own in self._whole[name]
        ]
        return in_sets if most else [*in_sets, *self._left_over]

    def notices(self) -> Iterator[str]:
        if left := self._left_over:
            key = words_key(self._study, left[0])
            present = {own.category for own in left if words_key(self._study, own) == key}
            lacking = ", ".join(tone for tone in self._recorded_tones if tone not in present)
            yield (
                f"{len(left):,} recording(s) are in no set that has every tone, and are left out "
                f"of hearing. The set of {left[0].recording_file or left[0].id} lacks {lacking}."
            )

    def misfits(self) -> Iterator[str]:
        """What study.toml asks of sets, and this pool cannot give."""
        if self._study.same_words:
            yield from self._misfit_recordings()
        known = [*self._study.crossed_tones, *self._recorded_tones]
        for name, judge in self._study.active_judges.items():
            for pair in judge.tone_pairs if isinstance(judge.tone_pairs, list) else []:
                for tone in (tone for tone in pair if tone not in known):
                    yield f"judges.{name}.tone_pairs: '{tone}' is no tone. {suggest(tone, known)}"
                if pair[0] == pair[1]:
                    yield f"judges.{name}.tone_pairs: '{pair[0]}' is paired with itself."

    def _misfit_recordings(self) -> Iterator[str]:
        first_with: dict[tuple[str, ...], Dialogue] = {}
        for dialogue in self._dialogues:
            key = words_key(self._study, dialogue)
            if not all(key):
                column = self._study.same_words[key.index("")]
                yield f"same_words: '{dialogue.id}' has no {column}. Fill it in."
            first = first_with.setdefault(key, dialogue)
            if _letters(first) != _letters(dialogue):
                yield (
                    f"same_words: '{first.id}' and '{dialogue.id}' would be one set, and their "
                    "words differ. Add the column that tells sentences apart, or correct the text."
                )
            words = dialogue.column(WORDS_CATEGORY) or ""
            if words and words.casefold() not in (*self._spellings, *NEUTRAL):
                fix = suggest(words, self._categories)
                yield f"{WORDS_CATEGORY}: '{words}', of '{dialogue.id}', is no category. {fix}"
        if len(self._recorded_tones) < 2 or not self._whole:
            yield (
                f"same_words: no recordings that share {' and '.join(self._study.same_words)} have "
                f"two or more tones and all of the pool's ({', '.join(self._recorded_tones)}). "
                "Name the columns of the speaker and the sentence, and leave out rare tones."
            )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {category.casefold(): category for category in self._categories}

    @cached_property
    def _recorded_tones(self) -> list[str]:
        present = {own.category for own in self._dialogues} if self._study.same_words else set()
        return [category for category in self._categories if category in present]

    @cached_property
    def _whole(self) -> dict[str, list[Dialogue]]:
        """A second take of each tone makes a second set."""
        n_takes: Counter[object] = Counter()
        sets = defaultdict(list)
        for dialogue in self._dialogues if self._study.same_words else []:
            key = words_key(self._study, dialogue)
            n_takes[key, dialogue.category] += 1
            sets[key, n_takes[key, dialogue.category]].append(dialogue)
        whole = {}
        for (key, take), members in sets.items():
            if len(members) == len(self._recorded_tones):
                members.sort(key=lambda own: self._recorded_tones.index(own.category))
                whole[" · ".join([*key, f"take {take}"] if take > 1 else key)] = members
        return whole

    @cached_property
    def _set_ids(self) -> dict[str, str]:
        return {own.id: set_id for set_id, members in self._whole.items() for own in members}

    @property
    def _left_over(self) -> list[Dialogue]:
        recorded = self._dialogues if self._study.same_words else []
        return [own for own in recorded if own.id not in self._set_ids]


def _letters(dialogue: Dialogue) -> str:
    """A transcript may punctuate each tone in its own way."""
    return "".join(filter(str.isalnum, "".join(turn.text for turn in dialogue.turns).casefold()))
