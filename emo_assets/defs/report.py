"""The asset of the report."""

import dagster as dg

from emo_assets.db.results import built_from
from emo_assets.runtime.events import file_metadata
from emo_assets.runtime.keys import Names
from emo_assets.study.schema import Study
from emo_assets.warehouse.graph import table_graph
from emo_assets.warehouse.publish import publish_report


def report_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    marts = [table.name for table in table_graph().tables if table.name.startswith("main.")]

    @dg.asset(
        key=names.report,
        deps=[names.table(name) for name in marts],
        group_name=names.of("report"),
        description="A folder that opens offline: findings, figures, tables and every dialogue.",
    )
    def report() -> dg.MaterializeResult:
        version = built_from(study.data_path)
        page = publish_report(study)
        return dg.MaterializeResult(
            metadata=file_metadata(names, study, "file", page),
            data_version=dg.DataVersion(version or "unknown"),
        )

    return report
