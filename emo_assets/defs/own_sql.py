"""The user's own tables and checks, in steps apart, so that an error in one fails none of ours."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from emo_assets.defs.keys import Names
from emo_assets.defs.tables import check_result, table_results
from emo_assets.store.database import open_database
from emo_assets.study.schema import Study
from emo_assets.tables.build import run_check
from emo_assets.tables.graph import own_queries
from emo_assets.tables.own_sql import OwnQuery, own_problems
from emo_assets.tables.publish import publish_tables


def own_definitions(names: Names, study: Study) -> dg.Definitions:
    queries = own_queries(study)
    tables = [query for query in queries if query.is_table]
    checks = [query for query in queries if query.check]
    return dg.Definitions(
        assets=[_tables(names, study, tables)] if tables else [],
        asset_checks=[_checks(names, study, checks)] if checks else [],
    )


def _tables(names: Names, study: Study, queries: list[OwnQuery]) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            names.table(query.name),
            deps=[names.table(name) for name in query.reads],
            description=query.description,
            group_name=names.of("own_sql"),
            kinds={"duckdb", "sql"},
            skippable=True,
        )
        for query in queries
    ]

    @dg.multi_asset(name=names.of("own_tables"), specs=specs, can_subset=True)
    def own_tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
        publish_tables(study)
        chosen = [q.name for q in queries if names.table(q.name) in context.selected_asset_keys]
        with open_database(study.data_path) as database:
            problems = own_problems(database)
            made = [name for name in chosen if name not in problems]
            yield from table_results(context, names, database, made)
        if failed := [problems[name] for name in chosen if name in problems]:
            raise dg.Failure("\n".join(failed))

    return own_tables


def _checks(names: Names, study: Study, queries: list[OwnQuery]) -> dg.AssetChecksDefinition:
    checks = {
        dg.AssetCheckKey(names.table(query.check.table), query.check.name): (query, query.check)
        for query in queries
        if query.check
    }
    specs = [
        dg.AssetCheckSpec(key.name, asset=key.asset_key, description=query.description)
        for key, (query, _) in checks.items()
    ]

    @dg.multi_asset_check(name=names.of("own_checks"), specs=specs, can_subset=True)
    def own_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        publish_tables(study)
        with open_database(study.data_path) as database:
            problems = own_problems(database)
            for key in context.selected_asset_check_keys:
                query, check = checks[key]
                if problem := problems.get(query.name):
                    about: dict[str, Any] = {"asset_key": key.asset_key, "check_name": key.name}
                    yield dg.AssetCheckResult(**about, passed=False, metadata={"error": problem})
                else:
                    yield check_result(names, check, *run_check(database, check))

    return own_checks
