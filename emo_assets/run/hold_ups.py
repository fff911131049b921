"""Why a slot has work left, where that is more than not having been run."""

from collections.abc import Iterable, Sequence
from functools import cache

from emo_assets.calls.stops import standing_stop, stop_notice
from emo_assets.run.grid import Grid, Survey
from emo_assets.stages.stage import Cell, Slot, is_settled


class HoldUps:
    def __init__(self, grid: Grid) -> None:
        self._assets = {asset.target: asset for asset in grid.assets}
        engines = {place: grid.study.answering(engine) for place, engine in grid.study.engines()}
        self._stop_of = cache(lambda owner: standing_stop(grid.store, owner, engines[owner]))

    def own(self, cells: Iterable[Cell]) -> list[str]:
        """The stops and the failures of the calls that these cells need."""
        reasons = {}
        for state in (cell.state for cell in cells):
            for call in state.needs:
                if stop := self._stop_of(call.owner):
                    reasons[call.owner] = stop_notice(stop)
                elif state.cause:
                    failure = f"{call.owner} failed ({state.cause}): {state.detail}"
                    reasons.setdefault(
                        call.owner, f"{failure.rstrip('.')}. The next run tries again."
                    )
        return sorted(reasons.values())

    def needs_a_person(self, cells: Iterable[Cell]) -> bool:
        """Whether waiting will not help."""
        stops = (self._stop_of(call.owner) for cell in cells for call in cell.state.needs)
        return any(stop and stop["cause"] != "quota" for stop in stops)

    def of(self, slot: Slot, survey: Survey) -> Sequence[str]:
        """Its own, or else those of the slots that it waits for."""
        if is_settled(cells := survey.get(slot, [])):
            return []
        asset = self._assets[slot.target]
        variants = [slot.variant, *asset.also_needs.get(slot.variant, ())]
        above = (Slot(parent, slot.sample_id, v) for parent in asset.parents for v in variants)
        return self.own(cells) or sorted(
            {why for parent in above for why in self.of(parent, survey)}
        )
