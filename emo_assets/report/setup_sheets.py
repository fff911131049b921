"""The tables that describe a study, and the user's own."""

from collections.abc import Iterator

from emo_assets.names import without_folders
from emo_assets.report.about import About, category_sizes
from emo_assets.report.comparisons import JudgeView, Rows
from emo_assets.report.sheet import MOST_ROWS, Cell, Columns, Row, Sheet, as_cell, listing, pivot
from emo_assets.report.wording import VARIANT_LABELS
from emo_assets.store.database import Database, identifier

_STIMULI = """
SELECT
    coalesce(category, 'all') AS category, family AS variant,
    count(*) FILTER (status = 'ok') AS n_ok, count(*) AS n
FROM artifacts
JOIN staging.dialogues USING (sample_id)
JOIN staging.variants USING (variant)
WHERE status <> 'unsupported' AND list_contains(?, family)
GROUP BY GROUPING SETS ((category, family), (family))
ORDER BY grouping(category), 1, 2
"""


def set_up(database: Database, rows: Rows, about: About, views: list[JudgeView]) -> Iterator[Sheet]:
    if not (sizes := category_sizes(database)):
        return
    labels = VARIANT_LABELS | about.labels
    facts = {
        "dialogues": f"{sum(size for _, size in sizes):,}, in {about.language_name}",
        "categories": ", ".join(f"{category} {size}" for category, size in sizes),
        "tasks": ", ".join(about.tasks),
        "variants": "; ".join(f"{labels[n]} ({n})" if n in labels else n for n in about.variants),
        "voice": about.voice,
        "judges": "; ".join(f"{view.title}: {view.about['description']}" for view in views),
        "criteria": ", ".join(dict.fromkeys(axis for view in views for axis in view.trust)),
    }
    lines = [[Cell(name), Cell(value)] for name, value in facts.items() if value]
    yield Sheet("Set-up", "", ["what", "value"], lines, is_open=True)

    def served_as(row: Row) -> list[str]:
        own = (each for each in rows("served_models") if each["entry"] == f"models.{row['model']}")
        return [without_folders(each["served_model"]) for each in own]

    columns: Columns = {"model": "model", "description": "description", "served as": served_as}
    columns = {**columns, "takes": "inputs", "gives": "outputs"}
    yield Sheet("Line-up", "models", *listing(rows("models"), columns), is_open=True)

    grid = pivot(
        database.dicts(_STIMULI, [about.variants]),
        {"category": "category"},
        lambda row: row["variant"],
        lambda row: Cell(f"{row['n_ok']}/{row['n']}", is_number=True),
        about.variants,
    )
    note = "The files that are ready to be sent, of those planned for all tasks."
    yield Sheet("Stimuli by category", "", *grid, note, True)


def own_sheets(database: Database, about: About) -> Iterator[Sheet]:
    """Those of `report_tables`. Nothing has checked what they claim."""
    built = {
        name
        for (name,) in database.query("SELECT name FROM meta.own_sql WHERE problem IS NULL").rows
    }
    for name in about.own_tables:
        if f"main.{name}" in built:
            table = database.query(f"FROM {identifier(name)} LIMIT {MOST_ROWS + 1}")
            lines = [list(map(as_cell, row)) for row in table.rows[:MOST_ROWS]]
            note = "The author's own table. The findings decide nothing in it."
            note += f" These are its first {MOST_ROWS} rows." if table.rows[MOST_ROWS:] else ""
            yield Sheet(name, "", table.columns, lines, note, True, is_users_own=True)
