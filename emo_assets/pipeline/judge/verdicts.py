"""Verdicts: what each judge made of each comparison, in both orders."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from emo_assets.calls.state import OK, State
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.comparisons import Comparison, Comparisons
from emo_assets.pipeline.judge.control_draw import control_pairs
from emo_assets.pipeline.judge.round_robin import RoundRobin
from emo_assets.pipeline.judge.rulings import Rulings, Verdict, page_of
from emo_assets.pipeline.stage import (
    STATE_COLUMNS,
    Asset,
    AssetSpec,
    Details,
    Materials,
    Probe,
    Row,
    Stage,
    is_settled,
)
from emo_assets.records import COMMON_VOICE, HUMAN, Dialogue
from emo_assets.study.schema import Study

if TYPE_CHECKING:
    from emo_assets.pipeline.judge.early_stop import Looks

# Those that an imported verdict has too.
VERDICT_COLUMNS = (
    "judge TEXT, modality TEXT, sample_id TEXT, variant TEXT, category TEXT, axis TEXT, "
    "rater TEXT, first_model TEXT, second_model TEXT, verdict TEXT, p_first DOUBLE, "
    "first_length DOUBLE, second_length DOUBLE"
)
# With fewer, a note of them would save less than it costs.
_FEWEST_NOTED_CALLS = 8


class Verdicts(Stage[Verdict]):
    name = "verdicts"
    columns = (
        f"{VERDICT_COLUMNS}, {STATE_COLUMNS}, reason TEXT, raw_reply TEXT, first_audio_path TEXT, "
        "second_audio_path TEXT, control TEXT, expected TEXT, source TEXT, repeat BIGINT, "
        "call_key TEXT, look_alpha DOUBLE"
    )
    published = (
        "SELECT DISTINCT judge, first_model, second_model, sample_id, variant FROM verdicts "
        "WHERE status = 'ok' AND control IS NULL"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self.comparisons = Comparisons(materials)
        self._rulings = Rulings(materials)
        self._looks = cache(self._looks_at)

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        for name, judge in study.judges_that("compare").items():
            models = {model for pair in control_pairs(study, judge) for model in pair} - {HUMAN}
            entries = study.entries_under(f"judges.{name}")
            yield AssetSpec(
                Asset(cls.name, name=name),
                f"Both orders, on {judge.modality}: {judge.description}",
                [Asset(Outputs.name, "respond", model) for model in sorted(models)],
                [*entries, "tts"] if judge.speaks_through_tts else entries,
                dict.fromkeys(study.variants, study.variants) if judge.stop_early else {},
                takes_whole_dialogues=bool(judge.stop_early),
            )

    def results(self, asset: Asset, dialogue: Dialogue, variant: str, write: bool) -> list[Verdict]:
        comparisons = self.comparisons.before(asset.name, dialogue, variant, write)
        barred = (self._barred(asset.name, dialogue, each) for each in comparisons)
        verdicts: list[Verdict] = []
        for comparison in barred:
            verdicts += self._rulings.of(asset.name, dialogue, variant, comparison)
        if write and is_settled(verdicts) and not self._study.judges[asset.name].common_voice:
            usable = [v.call_key or "" for v in verdicts if v.choices and not v.control]
            if len(usable) >= _FEWEST_NOTED_CALLS:
                self._round_robin(asset.name, dialogue, variant).note(usable)
        return verdicts

    def states(self, asset: Asset, dialogue: Dialogue, variant: str) -> Sequence[State]:
        name = asset.name
        if self._study.judges[name].common_voice:
            return super().states(asset, dialogue, variant)
        key = self.name, name, dialogue.id, variant
        if (states := self._materials.memory.recall(key)) is None:
            states = self._states_of_matches(name, dialogue, variant)
            self._materials.memory.keep(key, states, is_final=all(each is OK for each in states))
        for control in self.comparisons.controls_before(name, dialogue, variant, write=False):
            states = [*states, *self._states_of(name, dialogue, variant, control)]
        return states

    def _states_of_matches(self, name: str, dialogue: Dialogue, variant: str) -> list[State]:
        round_robin = self._round_robin(name, dialogue, variant)
        states = round_robin.states()
        for pair, repeat in round_robin.lacking_transcripts:
            match = self.comparisons.match(
                self._study.judges[name], pair, dialogue, variant, repeat
            )
            states += self._states_of(name, dialogue, variant, match)
        return states

    def _round_robin(self, name: str, dialogue: Dialogue, variant: str) -> RoundRobin:
        round_robin = RoundRobin(self._materials, self._rulings, name, dialogue, variant)
        may_stop = self._study.judges[name].stop_early
        for fixture in self.comparisons.fixtures(name, dialogue, variant):
            looks = self._looks(name, frozenset(fixture[0])) if may_stop else None
            round_robin.enter(fixture, looks.bar_to(dialogue) if looks else None)
        return round_robin

    def _states_of(
        self, name: str, dialogue: Dialogue, variant: str, comparison: Comparison
    ) -> list[State]:
        return [each.state for each in self._rulings.of(name, dialogue, variant, comparison)]

    def _barred(self, name: str, dialogue: Dialogue, comparison: Comparison) -> Comparison:
        looks = None if comparison.control else self._looks(name, frozenset(comparison.models))
        return looks.barred(dialogue, comparison) if looks else comparison

    def _looks_at(self, name: str, models: frozenset[str]) -> "Looks | None":
        judge = self._study.judges.get(name)
        if not judge or not judge.stop_early:
            return None
        # Its statistics are slow to import.
        from emo_assets.pipeline.judge.early_stop import Looks

        pair = min(models), max(models)

        def verdicts(dialogue: Dialogue) -> Iterator[Verdict]:
            for variant in self._study.judged_variants(judge):
                for repeat in self.comparisons.repeats(pair):
                    match = self.comparisons.match(judge, pair, dialogue, variant, repeat)
                    yield from self._rulings.of(name, dialogue, variant, match)

        return Looks(self._materials, judge.stop_early, verdicts)

    def rows(self, results: Sequence[Verdict]) -> Iterator[Row]:
        for result in results:
            about: Row = {
                "rater": result.rater,
                "control": result.control,
                "expected": result.expected,
            }
            about["source"] = "people" if result.rater else "study"
            pair = frozenset((result.first.model, result.second.model))
            name = result.judge.removesuffix(COMMON_VOICE)
            looks = None if result.control else self._looks(name, pair)
            yield from (
                row | about | {"look_alpha": looks and looks.alpha} for row in result.rows()
            )

    def details(self, results: Sequence[Verdict]) -> Details:
        return page_of(results)

    def result_key(self, result: Verdict) -> tuple[str, ...] | None:
        if result.control or result.repeat > 1:
            return None
        return (
            result.judge,
            result.first.model,
            result.second.model,
            result.dialogue.id,
            result.variant,
        )

    def notices(self, results: Iterable[Verdict]) -> Iterator[str]:
        for name, judge in self._study.judges_that("compare").items():
            if not (self._study.pairs(judge) or self._study.own_rivals(judge) or judge.hearing):
                yield f"judges.{name} has no pair to judge. Check the models' outputs."
            dialogues = self._materials.dialogues.values()
            hears_human = judge.modality == "audio" and any(
                HUMAN in p for p in self._study.pairs(judge)
            )
            if hears_human and (
                count := sum(bool(s.reply) and not s.reply_turn.audio for s in dialogues)
            ):
                yield (
                    f"judges.{name} compares no model with human in {count} dialogue(s), "
                    "whose last turn has no recording."
                )

        yield from _unmatched_judges(self._study)

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        for name, judge in self._study.judges_that("compare").items():
            if judge.hearing and not control_pairs(self._study, judge):
                continue
            variant, comparison = self.comparisons.any_ready(judge, dialogue)
            about = f"{judge.modality} in, a verdict out ({' against '.join(comparison.models)})"
            yield Probe(name, about, partial(self._probe, name, dialogue, variant, comparison))

    def _probe(self, name: str, dialogue: Dialogue, variant: str, comparison: Comparison) -> State:
        return next(self._rulings.of(name, dialogue, variant, comparison)).state


def _unmatched_judges(study: Study) -> Iterator[str]:
    def compared(modality: str) -> set[object]:
        judges = [judge for judge in study.active_judges.values() if judge.modality == modality]
        pairs = {frozenset(pair) for judge in judges for pair in study.pairs(judge)}
        rivals = (rival for judge in judges for rival in study.own_rivals(judge))
        return {*pairs, *((model, frozenset(variants)) for model, *variants in rivals)}

    inputs = {study.variant(name).modality for name in study.variants}
    heard, read = compared("audio"), compared("text")
    if {"text", "audio"} <= inputs and heard and read and not heard & read:
        yield (
            "The audio and the text judges share no pair, so modality matching cannot be tested. "
            "Give both the same `variant_pairs`, or a pair in common."
        )
