"""Tone verdicts: a model's reply to one tone against its own reply to the same words in another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

from emo_assets.calls.state import State
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.comparisons import Comparison, Side, Sides, sides_of
from emo_assets.pipeline.judge.rulings import Rulings, Verdict, page_of
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.pipeline.stage import (
    STATE_COLUMNS,
    Asset,
    AssetSpec,
    Details,
    Materials,
    Probe,
    Row,
    Stage,
)
from emo_assets.pool.tone_sets import ToneSet
from emo_assets.providers.asking import fill
from emo_assets.records import HUMAN, Dialogue, digest
from emo_assets.study.entries import Judge
from emo_assets.study.schema import Study

TonePair = frozenset[str]


def _toned_variants(study: Study) -> list[str]:
    return list(filter(study.is_toned, study.variants))


def _subjects(study: Study, judge: Judge, variant: str) -> list[str]:
    """The models whose replies it can compare across the tones of this variant."""
    members = study.members(study.variant(variant).family)
    models = [name for name in study.candidates(judge.modality) if name != HUMAN]
    return [name for name in models if all(study.takes(name, member) for member in members)]


class ToneVerdicts(Stage[Verdict]):
    """A comparison is in the partition of the tone that the judge is told."""

    name = "tone_verdicts"
    # `first_model` and `second_model` hold the tones that the replies were made for.
    columns = (
        "judge TEXT, modality TEXT, model TEXT, sample_id TEXT, variant TEXT, axis TEXT, "
        f"repeat BIGINT, first_model TEXT, second_model TEXT, {STATE_COLUMNS}, verdict TEXT, "
        "reason TEXT, raw_reply TEXT, call_key TEXT, first_audio_path TEXT, "
        "second_audio_path TEXT, control TEXT"
    )
    published = (
        "SELECT DISTINCT judge, model, sample_id, variant, first_tone, second_tone "
        "FROM tone_verdicts WHERE status = 'ok' AND control IS NULL"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._outputs, self._rulings = materials.stage(Outputs), Rulings(materials)
        self._sets = materials.tone_sets
        self._controls = cache(self._draw_controls)
        self._subjects = cache(lambda name, v: _subjects(self._study, self._study.judges[name], v))

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        toned = _toned_variants(study)
        for name, judge in study.active_judges.items():
            models = {model for variant in toned for model in _subjects(study, judge, variant)}
            if judge.hearing and models:
                entries = study.entries_under(f"judges.{name}")
                crossed = [variant for variant in toned if study.variant(variant).tone]
                yield AssetSpec(
                    Asset(cls.name, name=name),
                    f"Tone against tone, on {judge.modality}: {judge.description}",
                    [Asset(Outputs.name, "respond", model) for model in sorted(models)],
                    [*entries, "tts"] if judge.speaks_through_tts else entries,
                    {own: study.members(study.variant(own).family) for own in crossed},
                )

    def results(self, asset: Asset, dialogue: Dialogue, variant: str, write: bool) -> list[Verdict]:
        tone_set = self._sets.set_of(dialogue, variant)
        if not tone_set or not dialogue.takes("respond") or not self._subjects(asset.name, variant):
            return []
        verdicts: list[Verdict] = []
        told = self._sets.tone_of(dialogue, variant)
        for comparison in self._comparisons(asset.name, tone_set, told):
            verdicts += self._rulings.of(asset.name, dialogue, variant, comparison)
        return verdicts

    def _comparisons(self, name: str, tone_set: ToneSet, told: str) -> Iterator[Comparison]:
        judge, (_, variant) = self._study.judges[name], tone_set.clips[told]
        judged = self._pairs(judge, tone_set)
        checked = self._controls(name, self._study.variant(variant).family)
        for other in tone_set.clips:
            tones = told, other
            if frozenset(tones) not in judged:
                continue
            for model in self._subjects(name, variant):
                for repeat in range(1, self._study.repeats(model) + 1):
                    sides = partial(self._sides, judge, model, tone_set, tones, repeat)
                    yield Comparison(tones, sides, repeat=repeat, subject=model, tone=told)
            if (tone_set.id, frozenset(tones)) in checked:
                yield self._control(judge, tones, variant)

    def _pairs(self, judge: Judge, tone_set: ToneSet) -> list[TonePair]:
        """Each is judged twice over, once as each of its tones. A grown pool keeps its draw."""
        pairs = list(map(frozenset, combinations(tone_set.clips, 2)))
        if isinstance(judge.tone_pairs, list):
            return [pair for pair in pairs if pair in map(frozenset, judge.tone_pairs)]
        if judge.tone_pairs:
            pairs.sort(key=lambda pair: digest(self._study.seed, tone_set.id, sorted(pair)))
        return pairs[: judge.tone_pairs]

    def _sides(
        self, judge: Judge, model: str, tone_set: ToneSet, tones: tuple[str, str], repeat: int
    ) -> Sides:
        clips = (tone_set.clips[tone] for tone in tones)
        outputs = [self._outputs.output(model, "respond", *clip, repeat) for clip in clips]
        first, second = sides_of(outputs, judge.modality)
        return replace(first, model=tones[0]), replace(second, model=tones[1])

    def _draw_controls(self, name: str, family: str) -> set[tuple[str, TonePair]]:
        """Sets with the same words would make the same call, and count once."""
        judge, variant = self._study.judges[name], self._study.members(family)[0]
        ranked: dict[str, tuple[str, TonePair]] = {}
        for dialogue in self._materials.dialogues.values() if judge.controls else []:
            if dialogue.takes("respond") and (tone_set := self._sets.set_of(dialogue, variant)):
                first, _ = next(iter(tone_set.clips.values()))
                words = [turn.text for turn in first.turns_for("respond")]
                for pair in self._pairs(judge, tone_set):
                    rank = digest(self._study.seed, words, sorted(pair))
                    ranked.setdefault(rank, (tone_set.id, pair))
        # A pair gives two controls.
        return {ranked[rank] for rank in sorted(ranked)[: -(-judge.min_controls // 2)]}

    def _control(self, judge: Judge, tones: tuple[str, str], variant: str) -> Comparison:
        template = self._study.in_language_of(variant).prompt(None, "tone_control")
        names = self._materials.options(variant)
        first, second = (Side(t, str(fill(template, {"tone": names[t]})[0])) for t in tones)
        voiced_for = self._materials.stage(Verdicts).comparisons.voiced_for
        sides = partial(voiced_for, judge.modality, (first, second), variant)
        return Comparison(tones, sides, "tone", tone=tones[0])

    def rows(self, results: Sequence[Verdict]) -> Iterator[Row]:
        for result in results:
            about = {"model": result.subject, "control": result.control}
            yield from (row | about for row in result.rows())

    def details(self, results: Sequence[Verdict]) -> Details:
        return (
            {"the judge is told the tone": results[0].tone, **page_of(results)} if results else {}
        )

    def result_key(self, result: Verdict) -> tuple[str, ...] | None:
        if not result.subject or result.repeat > 1:
            return None
        tones = result.first.model, result.second.model
        return result.judge, result.subject, result.dialogue.id, result.variant, *tones

    def notices(self, results: Iterable[Verdict]) -> Iterator[str]:
        at_work = {spec.asset.name for spec in self.specs(self._study)}
        for name, judge in self._study.active_judges.items():
            if judge.hearing and name not in at_work:
                yield f"judges.{name} has no model that answers every tone. Check their inputs."

    def probes(self, dialogue: Dialogue) -> Iterator[Probe]:
        for name, judge in self._study.active_judges.items():
            if judge.hearing:
                about = f"{judge.modality} in, a verdict on tone out"
                yield Probe(name, about, partial(self._probe, name, dialogue))

    def _probe(self, name: str, dialogue: Dialogue) -> State:
        variant = _toned_variants(self._study)[0]
        told, other = self._sets.tones(variant)[:2]
        control = self._control(self._study.judges[name], (told, other), variant)
        return next(self._rulings.of(name, dialogue, variant, control)).state
