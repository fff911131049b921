"""Writes the report folder: pages, figures, media and exported tables."""

import re
import shutil
from collections import Counter
from datetime import date
from functools import cache
from pathlib import Path

import jinja2

from emo_assets.names import without_folders
from emo_assets.pipeline.judge.checks import explained
from emo_assets.report import formats, hearing_sheets, judge_sheets, study_sheets
from emo_assets.report.charts import Charts
from emo_assets.report.comparisons import JudgeView, Rows, finding_link, judge_views
from emo_assets.report.decisions import Decisions
from emo_assets.report.dialogues import write_dialogues
from emo_assets.report.page_data import MediaLinks
from emo_assets.report.paper import write_sheet
from emo_assets.report.sets import write_sets
from emo_assets.report.sheet import Row, Sheet
from emo_assets.report.tone_checks import tone_check_sentences
from emo_assets.store.database import Database, open_database
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE, Tone

_PAGES = Path(__file__).parent / "pages"
# These hold a row per item, this machine's paths or raters' names. `emo query` exports them.
_NOT_EXPORTED = [
    "samples",
    "artifacts",
    "outputs",
    "verdicts",
    "variant_verdicts",
    "tone_verdicts",
    "speech_checks",
    "calls",
    "raters",
]
_MOST_UNFOLDED = 12
_COUNTS = """
SELECT
    (SELECT count(*) FROM artifacts WHERE source = 'adopted'),
    (SELECT count(*) FROM samples WHERE len(gold_labels) > 1),
    (SELECT count(*) FROM staging.clusters WHERE cluster <> sample_id)
"""


def publish_report(study: Study) -> Path:
    with named_lock(study.data_path, "report"):
        return _write_report(study)


def _write_report(study: Study) -> Path:
    folder, aside = study.data_path / "report", study.data_path / ".report"
    shutil.rmtree(aside, ignore_errors=True)
    (aside / "tables").mkdir(parents=True)
    with open_database(study.data_path) as database:
        _export_tables(database, aside / "tables")
        media = MediaLinks(aside, study.data_path)
        write_dialogues(database, aside, media, study.wording.code)
        write_sets(database, aside, media, study.wording.code)
        page = _index_page(study, database, aside)
    (aside / "index.html").write_text(page, encoding="utf-8")
    for name in (
        "dialogues.html",
        "dialogues.js",
        "sets.html",
        "sets.js",
        "elements.js",
        "style.css",
    ):
        shutil.copyfile(_PAGES / name, aside / name)
    shutil.rmtree(folder, ignore_errors=True)
    aside.rename(folder)
    return folder / "index.html"


def _export_tables(database: Database, folder: Path) -> None:
    listed = database.query(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' "
        "AND 'main.' || table_name NOT IN (SELECT name FROM meta.own_sql)"
    )
    for name in (name for (name,) in listed.rows if name not in _NOT_EXPORTED):
        if (table := database.query(f'FROM "{name}"')).rows:
            # Excel needs the byte-order mark to show Hangul.
            (folder / f"{name}.csv").write_text(formats.as_csv(table), encoding="utf-8-sig")
            (folder / f"{name}.md").write_text(formats.as_markdown(table), encoding="utf-8")
            (folder / f"{name}.tex").write_text(formats.as_latex(table), encoding="utf-8")


def _index_page(study: Study, database: Database, folder: Path) -> str:
    rows: Rows = cache(lambda table: database.dicts(f"FROM {table}"))
    taken: Counter[str] = Counter()

    def saved(sheet: Sheet) -> str:
        name = re.sub("[^a-z0-9]+", "-", sheet.caption.lower()).strip("-")[:100]
        taken[name] += 1
        stem = f"tables/paper/{name}" + (f"-{taken[name]}" if taken[name] > 1 else "")
        write_sheet(sheet, folder / stem)
        return stem

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(link=finding_link, explained=explained, saved=saved)
    environment.filters["short_name"] = without_folders
    environment.globals.update(rows=rows, most_unfolded=_MOST_UNFOLDED)
    decisions = Decisions(rows("findings"))
    views = judge_views(rows, decisions)
    sizes = database.query(
        "SELECT category, count(*) FROM samples GROUP BY 1 ORDER BY 2 DESC, 1"
    ).rows
    [(n_adopted, n_several_labels, n_copies)] = database.query(_COUNTS).rows
    return environment.get_template("index.html").render(
        study=study,
        title=study.name or study.file.parent.name,
        today=date.today().isoformat(),
        views=views,
        decisions=decisions,
        findings_of=_findings_of,
        charts=Charts(rows, folder),
        judge_sheets=judge_sheets,
        study_sheets=study_sheets,
        hearing_sheets=hearing_sheets,
        tone_checks=tone_check_sentences(rows("tone_checks")),
        prompts=_prompts(study, rows),
        category_sizes=sizes,
        tones=_tones(study, [name for name, _ in sizes]),
        contestant_voice=study.tts.reader,
        n_adopted=n_adopted,
        n_several_labels=n_several_labels,
        n_copies=n_copies,
    )


def _tones(study: Study, categories: list[str]) -> dict[str, Tone | None]:
    """Those that a voice was given."""
    is_emotional = any(study.variant(name).emotional for name in study.variants)
    names = [*(categories if is_emotional else []), *study.crossed_tones]
    tones = {name: study.tone(name) for name in names}
    return {"(no tone)": NEUTRAL_TONE, **tones} if tones else {}


def _prompts(study: Study, rows: Rows) -> dict[str, str]:
    """The study's own, by heading."""
    found = {}
    for variant, name, form in rows("staging.settings")[0]["prompt_forms"]:
        own = study.in_language_of(variant)
        language = "" if own is study else f", in {own.wording.name}"
        found[form.replace("_", " ") + language] = own.prompt(None, name, form)
    return found


def _findings_of(view: JudgeView) -> list[Row]:
    """Of very many pairs, only those that are decided."""
    is_whole = len(view.pairs) == len(view.all_pairs)
    found = [row for row in view.own("findings") if row["kind"] != "hearing"]
    return [row for row in found if is_whole or row["is_decided"] or row["kind"] != "pair"]
