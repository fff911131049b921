"""The assets of the tables and the report, and their checks."""

import multiprocessing
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from emo_assets.defs.events import file_metadata, preview
from emo_assets.defs.keys import Names
from emo_assets.defs.liveness import end_with_parent
from emo_assets.defs.outcome import fail_if_work_is_left
from emo_assets.defs.overlap import Overlap
from emo_assets.defs.private.events import look_at_parents_again
from emo_assets.pipeline.stage import POOL
from emo_assets.pipeline.stages import specs_of
from emo_assets.progress import watch
from emo_assets.store.database import Database, Table, built_from, open_database
from emo_assets.study.schema import Study
from emo_assets.tables.build import CheckFailed, describe, run_check
from emo_assets.tables.fitted import import_statistics
from emo_assets.tables.graph import table_graph
from emo_assets.tables.lineage import Check, SqlTable
from emo_assets.tables.publish import publish_tables
from emo_assets.tables.raw import RAW_TABLES

_GROUPS = {
    "study_rows": "dialogues samples artifacts models outputs judges verdicts speech_checks "
    "verdict_rows unanswered calls variant_verdicts served_models clusters variants "
    "model_ids absent_replies cut_replies loudness_gaps measures",
    "hearing": "toned_clips tone_verdicts tone_answers tone_matches hearing_units hearing "
    "hearing_gains hearing_grid voice_or_words prosody tone_features tone_checks tone_judges",
    "classification": "classifications labels label_outcomes label_metrics "
    "accuracy confusion category_recall accuracy_by_group",
    "win_rates": "units matches winrates winrate_overall winrate_by_variant winrate_by_category "
    "winrate_between_variants winrate_by_group pairs verdict_counts looks stops outcomes",
    "judge_quality": "both_orders control_scores judge_consistency judge_controls judge_trust "
    "judge_agreement consistency_by_pair bearing_checks",
    "scores": "score_rows scores score_outcomes rater_scores mean_scores mean_scores_by_variant "
    "score_differences",
    "people": "single_votes votes ratings rater_aliases raters rater_agreement winrate_corrected",
}


def tables_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    graph = table_graph()
    groups = {table: group for group, tables in _GROUPS.items() for table in tables.split()}
    specs = [
        dg.AssetSpec(
            names.table(table.name),
            deps={key for read in table.reads for key in _keys_behind(names, study, read)},
            description=table.grain,
            group_name=names.of(groups.get(table.name.split(".")[1], "statistics")),
            kinds={"duckdb", "sql" if isinstance(table, SqlTable) else "python"},
            skippable=True,
        )
        for table in graph.tables
    ]
    checks = {
        dg.AssetCheckKey(names.table(check.table), check.name): check for check in graph.checks
    }

    @dg.multi_asset(
        name=names.of("tables"),
        specs=specs,
        check_specs=[
            dg.AssetCheckSpec(key.name, asset=key.asset_key, description=check.description)
            for key, check in checks.items()
        ],
        can_subset=True,
        pool=names.of("duckdb"),
    )
    def tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
        chosen = [checks[key] for key in context.selected_asset_check_keys]
        end_with_parent()
        overlap, stage_specs = Overlap(study, context.run.run_id), specs_of(study)
        # Rendering needs every core. After it, the other steps mostly wait for replies.
        overlap.wait_for(spec.asset for spec in stage_specs if spec.is_rendering)
        import_statistics()
        overlap.wait_for(spec.asset for spec in stage_specs)
        look_at_parents_again(context)
        _show_progress()
        try:
            # The file is swapped whole, so every table is rebuilt whichever were selected.
            publish_tables(study)
        except CheckFailed as failed:
            for check in (check for check in chosen if check in failed.outcomes):
                yield check_result(names, check, *failed.outcomes[check])
            raise dg.Failure(str(failed)) from None
        with open_database(study.data_path) as database:
            selected = context.selected_asset_keys
            made = [table.name for table in graph.tables if names.table(table.name) in selected]
            yield from table_results(context, names, database, made)
            for check in chosen:
                yield check_result(names, check, *run_check(database, check))
        fail_if_work_is_left(context, names, study, overlap)

    return tables


def _show_progress() -> None:
    """Only where the step has a process of its own, which ends with it."""
    if multiprocessing.parent_process():
        watch()


def table_results(
    context: dg.AssetExecutionContext, names: Names, database: Database, tables: Sequence[str]
) -> Iterator[dg.MaterializeResult]:
    version = dg.DataVersion(database.fingerprint())
    for table in describe(database, tables):
        columns = [dg.TableColumn(*column) for column in table.columns]
        metadata = {
            "dagster/row_count": table.n_rows,
            "dagster/column_schema": dg.TableSchema(columns),
            "preview": preview(table.head),
        }
        # On the result, Dagster would store it once more, with the step's output.
        context.add_asset_metadata(metadata, key := names.table(table.name))
        yield dg.MaterializeResult(asset_key=key, data_version=version)


def check_result(names: Names, check: Check, count: int, first: Table) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=names.table(check.table),
        check_name=check.name,
        passed=not count,
        severity=dg.AssetCheckSeverity("ERROR" if check.blocks else "WARN"),
        metadata={"rows": count, "first rows": preview(first)},
    )


def _keys_behind(names: Names, study: Study, table: str) -> list[dg.AssetKey]:
    if table not in RAW_TABLES:
        return [names.table(table)]
    assets = [POOL, *(spec.asset for spec in specs_of(study))] if study.pool else []
    return [names.asset(asset) for asset in assets if asset.stage in RAW_TABLES[table].stages]


def report_asset(names: Names, study: Study) -> dg.AssetsDefinition:
    marts = [table.name for table in table_graph().tables if table.name.startswith("main.")]

    @dg.asset(
        key=names.report,
        deps=[names.table(name) for name in marts],
        group_name=names.of("report"),
        description="A folder that opens offline: findings, figures, tables and every dialogue.",
    )
    def report(context: dg.AssetExecutionContext) -> Iterator[Any]:
        # Its figures are slow to import.
        from emo_assets.report.site import publish_report

        _show_progress()
        version = built_from(study.data_path)
        page = publish_report(study)
        yield dg.MaterializeResult(
            metadata=file_metadata(names, study, "file", page),
            data_version=dg.DataVersion(version or "unknown"),
        )
        fail_if_work_is_left(context, names, study, Overlap(study, context.run.run_id))

    return report
