"""A run that leaves work undone fails, and says why.

Its last step does that, since Dagster would skip all that lies below a failed one.
"""

import dagster as dg

from emo_assets.defs.keys import Names, selected_partitions
from emo_assets.defs.overlap import Overlap
from emo_assets.defs.private.runs import HIDDEN
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.stage import AssetSpec, is_settled
from emo_assets.pipeline.stages import specs_of
from emo_assets.pipeline.status import HoldUps
from emo_assets.study.schema import Study

# Has the id of the run in which some partitions waited. A run that is launched again inherits it.
WAITING_TAG = f"{HIDDEN}waiting"
WORK_IS_LEFT = "Work is left"
_MOST_NAMED = 4


def fail_if_work_is_left(
    context: dg.AssetExecutionContext, names: Names, study: Study, overlap: Overlap
) -> None:
    chosen = context.run.asset_selection or set(names.every_asset(study))
    specs = [spec for spec in specs_of(study) if names.asset(spec.asset) in chosen]
    own, published = context.selected_asset_keys, chosen & set(names.published(study))
    if published:
        is_last = names.report in own if names.report in chosen else bool(own & published)
    else:
        below = (spec for spec in specs if names.asset(spec.asset) not in own)
        is_last = not any(names.asset(parent) in own for spec in below for parent in spec.parents)
        specs = _with_all_above([spec for spec in specs if names.asset(spec.asset) in own], specs)
        overlap.wait_for(spec.asset for spec in specs if is_last)
    run = context.instance.get_run_by_id(context.run.run_id) if is_last and specs else None
    # Without the tag, every step settled all of its own. Launched again, some may not have run.
    if not run or not (WAITING_TAG in run.tags or run.parent_run_id):
        return
    grid = Grid(study)
    survey = grid.survey()
    partitions = selected_partitions(context.instance, run, names, grid, [s.asset for s in specs])
    if left := [partition for partition in partitions if not is_settled(survey[partition])]:
        hold_ups = HoldUps(grid)
        reasons = " ".join(sorted({why for own in left for why in hold_ups.of(own, survey)}))
        assets = list(dict.fromkeys(partition.asset.label for partition in left))
        where = ", ".join(assets[:_MOST_NAMED]) + (" and more" if assets[_MOST_NAMED:] else "")
        reasons = reasons or "They need results that no step of this run has made."
        fix = "To go on, materialize them with all that is above them."
        raise dg.Failure(f"{WORK_IS_LEFT} in {len(left)} partitions of {where}. {reasons} {fix}")


def _with_all_above(own: list[AssetSpec], specs: list[AssetSpec]) -> list[AssetSpec]:
    """`specs` has each after its parents."""
    wanted = {spec.asset for spec in own}
    for spec in reversed(specs):
        if spec.asset in wanted:
            wanted.update(spec.parents)
    return [spec for spec in specs if spec.asset in wanted]
