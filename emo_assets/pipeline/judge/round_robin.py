"""How all the matches of one partition stand, without building their verdicts.

Matches grow with the square of the models. So each reply is looked at once, and a run notes
which answers settled a partition, which spares `emo plan` and `emo status` reading them again.
"""

from functools import cache
from pathlib import Path

from emo_assets.calls.call import attempt_of
from emo_assets.calls.forecast import Pair
from emo_assets.calls.state import OK, UNSUPPORTED, Blocked, State
from emo_assets.pipeline.answer.outputs import Output, Outputs
from emo_assets.pipeline.judge import parsing
from emo_assets.pipeline.judge.brief import Brief
from emo_assets.pipeline.judge.comparisons import Fixture, as_judged, bar_to_judging, first_bar
from emo_assets.pipeline.judge.rulings import Rulings
from emo_assets.pipeline.stage import Materials, content_of
from emo_assets.providers.decoding import DECODER_VERSION
from emo_assets.records import Dialogue, Part, digest
from emo_assets.store.files import sha256_of

# A model, and a repeat.
Entrant = tuple[str, int]


class RoundRobin:
    def __init__(
        self,
        materials: Materials,
        rulings: Rulings,
        name: str,
        dialogue: Dialogue,
        variant: str,
    ) -> None:
        self._outputs, self._rulings = materials.stage(Outputs), rulings
        self._study, self._store = materials.study.in_language_of(variant), materials.store
        self._name, self._judge = name, self._study.judges[name]
        self._dialogue, self._variant = dialogue, variant
        self._bars: dict[Entrant, State | None] = {}
        self._given: dict[Entrant, Part] = {}
        self._barred: list[State] = []
        # Both orders of each match that can be held.
        self._pairs: list[Pair] = []
        self.lacking_transcripts: list[Fixture] = []

    def enter(self, fixture: Fixture, stop: State | None) -> None:
        """`stop` is what an early stop makes of it."""
        (one, other), repeat = fixture
        bar, others_bar = self._bar((one, repeat)), self._bar((other, repeat))
        if bar is not others_bar:
            bar = first_bar((bar, others_bar))
        if stop and bar is not UNSUPPORTED:
            bar = stop
        if bar:
            self._barred += bar, bar
            return
        try:
            first, second = self._as_given((one, repeat)), self._as_given((other, repeat))
        except Blocked:
            self.lacking_transcripts.append(fixture)
        else:
            self._pairs += (first, second), (second, first)

    def states(self) -> list[State]:
        """Of all but those that lack a transcript."""
        if not self._pairs:
            return self._barred
        brief = self._brief()
        real = self._rulings.real_among(brief, self._pairs)
        if len(real) == len(self._pairs) and self._is_noted():
            real = []
        states = [self._rulings.compared(brief, *pair)["state"] for pair in real]
        return self._barred + states + [OK] * (len(self._pairs) - len(states))

    def note(self, call_keys: list[str]) -> None:
        """These are the usable answers to all its matches."""
        if len(call_keys) == len(self._pairs):
            self._store.derive(self._key(), lambda: call_keys, holds=lambda v: v == call_keys)

    def _is_noted(self) -> bool:
        call_keys = self._store.notes.get(self._key())
        if not isinstance(call_keys, list) or len(call_keys) != len(self._pairs):
            return False
        # One that is kept in a file may have been damaged since.
        answers = self._store.answers
        return all("body" in answers.get(attempt_of(str(key)), ()) for key in call_keys)

    def _key(self) -> str:
        """Of all that decides which calls are made, and whether their answers are of use."""
        engine = self._judge.engine
        places = {part: place for place, part in enumerate(dict.fromkeys(self._given.values()))}
        order = [places[part] for pair in self._pairs for part in pair]
        rules = _reading_version(), engine.hearing_limit, engine.moved_from
        return digest("settled", self._brief().key, rules, list(map(content_of, places)), order)

    def _brief(self) -> Brief:
        return self._rulings.brief(self._name, self._dialogue, self._variant)

    def _output(self, entrant: Entrant) -> Output:
        model, repeat = entrant
        return self._outputs.output(model, "respond", self._dialogue, self._variant, repeat)

    def _bar(self, entrant: Entrant) -> State | None:
        if entrant not in self._bars:
            self._bars[entrant] = bar_to_judging(self._output(entrant), self._judge.modality)
        return self._bars[entrant]

    def _as_given(self, entrant: Entrant) -> Part:
        if entrant not in self._given:
            sides = as_judged([self._output(entrant)], self._judge.modality)
            [self._given[entrant]] = self._rulings.as_given(self._name, self._study, sides)
        return self._given[entrant]


@cache
def _reading_version() -> str:
    return f"{DECODER_VERSION} {sha256_of(Path(parsing.__file__))}"
