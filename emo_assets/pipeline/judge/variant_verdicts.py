"""Variant verdicts: a model's reply under one variant against its own reply under another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.comparisons import Comparison, Sides, sides_of
from emo_assets.pipeline.judge.rulings import Rulings, Verdict, page_of
from emo_assets.pipeline.stage import (
    STATE_COLUMNS,
    Asset,
    AssetSpec,
    Details,
    Materials,
    Row,
    Stage,
)
from emo_assets.records import Dialogue
from emo_assets.study.schema import Study

if TYPE_CHECKING:
    from emo_assets.pipeline.judge.early_stop import Looks


class VariantVerdicts(Stage[Verdict]):
    """A pair of variants is in the partition of its first."""

    name = "variant_verdicts"
    # `first_model` and `second_model` hold the variants.
    columns = (
        "judge TEXT, modality TEXT, model TEXT, sample_id TEXT, category TEXT, axis TEXT, "
        f"repeat BIGINT, first_model TEXT, second_model TEXT, {STATE_COLUMNS}, verdict TEXT, "
        "reason TEXT, raw_reply TEXT, call_key TEXT, first_length DOUBLE, second_length DOUBLE, "
        "first_audio_path TEXT, second_audio_path TEXT, look_alpha DOUBLE"
    )
    published = (
        "SELECT DISTINCT judge, model, first_variant, second_variant, sample_id "
        "FROM variant_verdicts WHERE status = 'ok'"
    )

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self._outputs = materials.stage(Outputs)
        self._rulings = Rulings(materials)
        self._looks = cache(self._looks_at)

    @classmethod
    def specs(cls, study: Study) -> Iterator[AssetSpec]:
        for name, judge in study.active_judges.items():
            if rivals := study.own_rivals(judge):
                also_needs = defaultdict(list)
                for one, other in study.variant_pairs(judge):
                    also_needs[one].append(other)
                models = dict.fromkeys(model for model, _, _ in rivals)
                yield AssetSpec(
                    Asset(cls.name, name=name),
                    f"Variant against variant, on {judge.modality}: {judge.description}",
                    [Asset(Outputs.name, "respond", model) for model in models],
                    study.entries_under(f"judges.{name}"),
                    dict(also_needs),
                )

    def results(self, asset: Asset, dialogue: Dialogue, variant: str, write: bool) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for model, one, other in self._study.own_rivals(self._study.judges[asset.name]):
            if one == variant:
                looks = self._looks(asset.name, model, frozenset((one, other)))
                verdicts += self._verdicts(asset.name, model, (one, other), dialogue, looks)
        return verdicts

    def _verdicts(
        self,
        name: str,
        model: str,
        variants: tuple[str, str],
        dialogue: Dialogue,
        looks: "Looks | None" = None,
    ) -> Iterator[Verdict]:
        modality = self._study.judges[name].modality
        for repeat in range(1, self._study.repeats(model) + 1):
            sides = partial(self._sides, model, dialogue, variants, repeat, modality)
            comparison = Comparison(variants, sides, repeat=repeat, subject=model)
            comparison = looks.barred(dialogue, comparison) if looks else comparison
            yield from self._rulings.of(name, dialogue, variants[0], comparison)

    def _looks_at(self, name: str, model: str, variants: frozenset[str]) -> "Looks | None":
        if not (axis := self._study.judges[name].stop_early):
            return None
        # Its statistics are slow to import.
        from emo_assets.pipeline.judge.early_stop import Looks

        verdicts = partial(self._verdicts, name, model, (min(variants), max(variants)))
        return Looks(self._materials, axis, verdicts)

    def rows(self, results: Sequence[Verdict]) -> Iterator[Row]:
        for result in results:
            variants = frozenset((result.first.model, result.second.model))
            looks = self._looks(result.judge, result.subject, variants)
            about = {"model": result.subject, "look_alpha": looks and looks.alpha}
            yield from (row | about for row in result.rows())

    def details(self, results: Sequence[Verdict]) -> Details:
        return page_of(results)

    def result_key(self, result: Verdict) -> tuple[str, ...] | None:
        if result.repeat > 1:
            return None
        return (
            result.judge,
            result.subject or "",
            result.first.model,
            result.second.model,
            result.dialogue.id,
        )

    def notices(self, results: Iterable[Verdict]) -> Iterator[str]:
        for name, judge in self._study.active_judges.items():
            played = {rival[1:] for rival in self._study.own_rivals(judge)}
            for one, other in (p for p in self._study.variant_pairs(judge) if p not in played):
                yield f"judges.{name} has no model that takes both {one} and {other}."

    def _sides(
        self, model: str, dialogue: Dialogue, variants: tuple[str, str], repeat: int, modality: str
    ) -> Sides:
        outputs = [self._outputs.output(model, "respond", dialogue, v, repeat) for v in variants]
        first, second = sides_of(outputs, modality)
        return replace(first, model=variants[0]), replace(second, model=variants[1])
