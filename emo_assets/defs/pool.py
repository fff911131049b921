"""The asset of the study's dialogues."""

import dagster as dg

from emo_assets.db.results import Table
from emo_assets.records import digest, transcript
from emo_assets.run.grid import Grid
from emo_assets.runtime.events import preview
from emo_assets.runtime.keys import asset_key, sync_samples
from emo_assets.stages.stage import POOL
from emo_assets.study.schema import Study


def pool_asset(study: Study) -> dg.AssetsDefinition:
    @dg.asset(key=asset_key(POOL), group_name="pool", description="The study's dialogues.")
    def sample_pool(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        grid = Grid(study)
        sync_samples(context.instance, grid)
        rows = [(s.id, s.category, transcript(s.turns)) for s in grid.samples.values()]
        return dg.MaterializeResult(
            metadata={
                "dagster/row_count": len(rows),
                "preview": preview(Table(["id", "category", "dialogue"], rows[:12])),
            },
            data_version=dg.DataVersion(digest(repr(grid.samples))),
        )

    return sample_pool
