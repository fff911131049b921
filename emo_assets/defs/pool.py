"""The asset of the study's dialogues."""

import dagster as dg

from emo_assets.run.grid import Grid
from emo_assets.runtime.events import pool_metadata, pool_version
from emo_assets.runtime.keys import Names, sync_samples
from emo_assets.stages.stage import POOL
from emo_assets.study.schema import Study


def pool_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.asset(POOL), group_name=names.of("pool"), description="The study's dialogues."
    )
    def sample_pool(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        grid = Grid(study)
        sync_samples(context.instance, names, grid)
        version = dg.DataVersion(pool_version(grid))
        return dg.MaterializeResult(metadata=pool_metadata(grid), data_version=version)

    return sample_pool
