"""Rebuilds the tables and the report from whatever the store holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from emo_assets.errors import suggest
from emo_assets.pipeline.grid import Grid, Survey
from emo_assets.pipeline.judge.raters import keep_pseudonyms
from emo_assets.store.database import built_from, open_database
from emo_assets.store.imports import seal_imports
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study
from emo_assets.tables.build import build, run_check
from emo_assets.tables.fingerprint import fingerprint
from emo_assets.tables.graph import own_queries, sql_functions, table_graph
from emo_assets.tables.own_sql import own_problems
from emo_assets.tables.raw import raw_sources


@contextmanager
def current_tables(study: Study) -> Iterator[tuple[Grid, Survey]]:
    """Within it, the database shows just these results."""
    # The store is read under the lock, so an older view can never replace a newer one.
    with named_lock(study.data_path, "tables"):
        grid = Grid(study)
        survey = grid.survey()
        version = fingerprint(grid, survey)
        if built_from(study.data_path) != version:
            keep_pseudonyms(grid.store)
            seal_imports(grid.store)
            sources, own = raw_sources(grid, survey), own_queries(study)
            build(study.data_path, table_graph(), sources, sql_functions(), version, own)
        yield grid, survey


def publish_tables(study: Study) -> None:
    with current_tables(study):
        pass


def own_sql_messages(study: Study) -> Iterator[tuple[bool, str]]:
    """What the user's own SQL has to say of the built tables, and whether that is an error."""
    with open_database(study.data_path) as database:
        problems = own_problems(database)
        yield from ((True, f"Error: {problem}") for problem in problems.values())
        own = [query.name.removeprefix("main.") for query in own_queries(study) if query.is_table]
        for name in (name for name in study.report_tables if name not in own):
            fix = suggest(name, own) if own else f"Write it in {study.sql_path / 'marts'}."
            yield True, f"Error: report_tables: '{name}' is no table of your own. {fix}"
        for query in own_queries(study):
            if query.check and query.name not in problems:
                count, first = run_check(database, query.check)
                if count:
                    found = f"{query.file} finds {count} row(s), such as {first.dicts()[0]}"
                    yield query.check.blocks, f"Error: {found}" if query.check.blocks else found
