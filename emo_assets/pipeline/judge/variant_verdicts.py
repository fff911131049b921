"""Variant verdicts: a model's reply under one variant against its own reply under another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.comparisons import Comparison, Sides, sides_of
from emo_assets.pipeline.judge.rulings import Rulings, Verdict, page_of
from emo_assets.pipeline.stage import STATE_COLUMNS, Asset, Details, Materials, Row, Stage, Target
from emo_assets.records import Sample
from emo_assets.study.schema import Study

if TYPE_CHECKING:
    from emo_assets.pipeline.judge.early_stop import Looks


class VariantVerdicts(Stage[Verdict]):
    """A pair of variants is in the slot of its first."""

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
    def assets(cls, study: Study) -> Iterator[Asset]:
        for name, judge in study.active_judges.items():
            if rivals := study.own_rivals(judge):
                also_needs = defaultdict(list)
                for one, other in study.variant_pairs(judge):
                    also_needs[one].append(other)
                models = dict.fromkeys(model for model, _, _ in rivals)
                yield Asset(
                    Target(cls.name, name=name),
                    f"Variant against variant, on {judge.modality}: {judge.description}",
                    [Target(Outputs.name, "respond", model) for model in models],
                    study.places_under(f"judges.{name}"),
                    dict(also_needs),
                )

    def cells(self, target: Target, sample: Sample, variant: str, write: bool) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for model, one, other in self._study.own_rivals(self._study.judges[target.name]):
            if one == variant:
                looks = self._looks(target.name, model, frozenset((one, other)))
                verdicts += self._verdicts(target.name, model, (one, other), sample, looks)
        return verdicts

    def _verdicts(
        self,
        name: str,
        model: str,
        variants: tuple[str, str],
        sample: Sample,
        looks: "Looks | None" = None,
    ) -> Iterator[Verdict]:
        modality = self._study.judges[name].modality
        for repeat in range(1, self._study.repeats(model) + 1):
            sides = partial(self._sides, model, sample, variants, repeat, modality)
            comparison = Comparison(variants, sides, repeat=repeat, subject=model)
            comparison = looks.barred(sample, comparison) if looks else comparison
            yield from self._rulings.of(name, sample, variants[0], comparison)

    def _looks_at(self, name: str, model: str, variants: frozenset[str]) -> "Looks | None":
        if not (axis := self._study.judges[name].stop_early):
            return None
        # Its statistics are slow to import.
        from emo_assets.pipeline.judge.early_stop import Looks

        verdicts = partial(self._verdicts, name, model, (min(variants), max(variants)))
        return Looks(self._materials, axis, verdicts)

    def rows(self, cells: Sequence[Verdict]) -> Iterator[Row]:
        for cell in cells:
            variants = frozenset((cell.first.model, cell.second.model))
            looks = self._looks(cell.judge, cell.subject, variants)
            about = {"model": cell.subject, "look_alpha": looks and looks.alpha}
            yield from (row | about for row in cell.rows())

    def details(self, cells: Sequence[Verdict]) -> Details:
        return page_of(cells)

    def result_key(self, cell: Verdict) -> tuple[str, ...] | None:
        if cell.repeat > 1:
            return None
        return cell.judge, cell.subject or "", cell.first.model, cell.second.model, cell.sample.id

    def notices(self, cells: Sequence[Verdict]) -> Iterator[str]:
        for name, judge in self._study.active_judges.items():
            played = {rival[1:] for rival in self._study.own_rivals(judge)}
            for one, other in (p for p in self._study.variant_pairs(judge) if p not in played):
                yield f"judges.{name} has no model that takes both {one} and {other}."

    def _sides(
        self, model: str, sample: Sample, variants: tuple[str, str], repeat: int, modality: str
    ) -> Sides:
        outputs = [self._outputs.output(model, "respond", sample, v, repeat) for v in variants]
        first, second = sides_of(outputs, modality)
        return replace(first, model=variants[0]), replace(second, model=variants[1])
