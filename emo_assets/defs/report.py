"""The asset of the report."""

import dagster as dg

from emo_assets.db.results import built_from
from emo_assets.defs.tables import ON_ANY_NEWS
from emo_assets.runtime.events import file_url
from emo_assets.runtime.keys import REPORT_KEY, table_key
from emo_assets.study.schema import Study
from emo_assets.warehouse.graph import table_graph
from emo_assets.warehouse.publish import publish_report


def report_asset(study: Study) -> dg.AssetsDefinition:
    marts = [table.name for table in table_graph().tables if table.name.startswith("main.")]

    @dg.asset(
        key=REPORT_KEY,
        deps=[table_key(name) for name in marts],
        group_name="report",
        description="A folder that opens offline: findings, figures, tables and every dialogue.",
        automation_condition=ON_ANY_NEWS,
    )
    def report() -> dg.MaterializeResult:
        version = built_from(study.data_path)
        page = publish_report(study)
        return dg.MaterializeResult(
            metadata={"open": file_url(study, page), "file": dg.MetadataValue.path(page)},
            data_version=dg.DataVersion(version or "unknown"),
        )

    return report
