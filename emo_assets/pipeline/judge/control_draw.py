"""Which places get which controls: a share of them all, and no fewer than a check needs."""

from functools import cache, partial
from itertools import product

from emo_assets.pipeline.judge import controls
from emo_assets.pipeline.judge.controls import Place
from emo_assets.pipeline.stage import Materials
from emo_assets.records import digest
from emo_assets.study.entries import FIRST_LOOK, Judge
from emo_assets.study.schema import Study


def control_pairs(study: Study, judge: Judge) -> list[tuple[str, str]]:
    """Whose replies its controls use. A judge of variants alone has each model with itself."""
    return study.pairs(judge) or sorted({(model, model) for model, _, _ in study.own_rivals(judge)})


class ControlDraw:
    def __init__(self, materials: Materials) -> None:
        self._study = materials.study
        self._store = materials.store
        self._ids = [name for name, own in materials.dialogues.items() if own.takes("respond")]
        self._constant = materials.constant
        self._places = cache(self._places_of)
        self._kinds = cache(self._kinds_of)

    def kinds(self, name: str, place: Place, write: bool) -> list[str]:
        return [kind for kind in self._kinds(name) if place in self._places(name, kind, write)]

    def _kinds_of(self, name: str) -> list[str]:
        judge = self._study.judges[name]
        return controls.kinds_of(judge, self._study.axes(judge).values())

    def _places_of(self, name: str, kind: str, write: bool) -> set[Place]:
        return self._constant(("draw", name, kind, write), partial(self._draw, name, kind, write))

    def _draw(self, name: str, kind: str, write: bool) -> set[Place]:
        study, judge = self._study, self._study.judges[name]
        variants = study.judged_variants(judge)
        # A match can be asked again only where it is sure to be asked at all.
        ids = self._ids[:FIRST_LOOK] if judge.stop_early and kind == "repeat" else self._ids
        shared = controls.by_share(judge, study.seed, kind, product(ids, variants))
        pairs = control_pairs(study, judge)
        playable = [v for v in variants if any(all(study.takes(m, v) for m in p) for p in pairs)]
        # A scorer's controls are on the dataset's replies, which every variant shares.
        places = set(product(ids, playable if judge.mode == "compare" else variants[:1]))
        shared = shared if judge.mode == "compare" else shared & places
        # A repeat is one call, not two, and the noisiest of the checks.
        least = 2 * judge.min_controls if kind == "repeat" else judge.min_controls
        if not least or places <= shared:
            return shared
        # What was drawn counts after its dialogue is removed, or each removal would cost a control.
        key = digest("least", judge.fingerprint, judge.modality, study.seed, kind, least)
        earlier = {(sample_id, variant) for sample_id, variant in self._store.notes.get(key, [])}
        if len(earlier & places) < len(earlier) / 2:
            earlier &= places
        drawn = controls.topped_up(earlier | shared & places, places, least, study.seed, kind)
        if write:
            kept = sorted(map(list, drawn))
            self._store.derive(key, lambda: kept, holds=lambda value: value == kept)
        return shared | drawn
