"""The unpartitioned assets: every table, their checks, and the report."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from emo_assets.defs.metadata import file_url, preview
from emo_assets.defs.partitions import asset_key
from emo_assets.defs.stages import POOL_KEY
from emo_assets.steps.grid import targets
from emo_assets.steps.publish import publish_report, publish_tables
from emo_assets.steps.raw_tables import RAW_TABLES
from emo_assets.steps.tables import table_graph
from emo_assets.store.build import describe, run_check
from emo_assets.store.database import built_from, open_results
from emo_assets.store.table_graph import SqlTable
from emo_assets.study.schema import Study

REPORT_KEY = dg.AssetKey("report")
# A backfill with work left ends before the tables. This builds them on what there is.
_ON_ANY_NEWS = dg.AutomationCondition.eager().without(~dg.AutomationCondition.any_deps_missing())
_GROUPS = {
    "study_rows": "samples artifacts models outputs judges verdicts speech_checks verdict_rows",
    "classification": "labels accuracy confusion category_recall",
    "win_rates": "units matches winrates winrate_overall winrate_by_variant winrate_by_category",
    "judge_quality": "control_scores judge_consistency judge_controls judge_trust judge_agreement",
}


def table_key(name: str) -> dg.AssetKey:
    schema, table = name.split(".")
    return dg.AssetKey(["tables" if schema == "main" else schema, table])


def tables_asset(study: Study) -> dg.AssetsDefinition:
    graph = table_graph()
    groups = {table: group for group, tables in _GROUPS.items() for table in tables.split()}
    specs = [
        dg.AssetSpec(
            table_key(table.name),
            deps={key for read in table.reads for key in _keys_behind(study, read)},
            description=table.grain,
            group_name=groups.get(table.name.split(".")[1], "statistics"),
            kinds={"duckdb", "sql" if isinstance(table, SqlTable) else "python"},
            skippable=True,
            automation_condition=_ON_ANY_NEWS,
        )
        for table in graph.tables
    ]
    checks = {dg.AssetCheckKey(table_key(check.table), check.name): check for check in graph.checks}

    @dg.multi_asset(
        specs=specs,
        check_specs=[
            dg.AssetCheckSpec(key.name, asset=key.asset_key, description=check.description)
            for key, check in checks.items()
        ],
        can_subset=True,
        pool="duckdb",
    )
    def tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
        # The file is swapped whole, so every table is rebuilt whichever were selected.
        publish_tables(study)
        with open_results(study.data_path) as results:
            version = dg.DataVersion(results.fingerprint())
            for name in (table.name for table in graph.tables):
                if table_key(name) in context.selected_asset_keys:
                    count, columns, head = describe(results, name)
                    metadata: dict[str, Any] = {
                        "dagster/row_count": count,
                        "dagster/column_schema": dg.TableSchema(
                            [dg.TableColumn(*c) for c in columns]
                        ),
                        "preview": preview(head),
                    }
                    key = table_key(name)
                    yield dg.MaterializeResult(
                        asset_key=key, metadata=metadata, data_version=version
                    )
            for check_key in context.selected_asset_check_keys:
                check = checks[check_key]
                count, first = run_check(results, check)
                yield dg.AssetCheckResult(
                    asset_key=check_key.asset_key,
                    check_name=check.name,
                    passed=not count,
                    severity=dg.AssetCheckSeverity("ERROR" if check.blocks else "WARN"),
                    metadata={"rows": count, "first rows": preview(first)},
                )

    return tables


def report_asset(study: Study) -> dg.AssetsDefinition:
    marts = [table.name for table in table_graph().tables if table.name.startswith("main.")]

    @dg.asset(
        key=REPORT_KEY,
        deps=[table_key(name) for name in marts],
        group_name="report",
        description="A folder that opens offline: findings, figures, tables and every dialogue.",
        automation_condition=_ON_ANY_NEWS,
    )
    def report() -> dg.MaterializeResult:
        version = built_from(study.data_path)
        page = publish_report(study)
        return dg.MaterializeResult(
            metadata={"open": file_url(study, page), "file": dg.MetadataValue.path(page)},
            data_version=dg.DataVersion(version or "unknown"),
        )

    return report


def _keys_behind(study: Study, table: str) -> list[dg.AssetKey]:
    if table not in RAW_TABLES:
        return [table_key(table)]
    stages = RAW_TABLES[table].stages
    keys = [asset_key(target) for target in targets(study) if target.stage in stages]
    return keys + [POOL_KEY] * ("sample_pool" in stages and study.pool is not None)
