"""Writes the report folder: pages, figures, media and exported tables."""

import re
import shutil
from collections import Counter
from pathlib import Path

import jinja2

from emo_assets.pipeline.judge.checks import explained
from emo_assets.progress import doing
from emo_assets.report import formats, hearing_sheets, judge_sheets, setup_sheets, study_sheets
from emo_assets.report.about import PAGES, About, about_study
from emo_assets.report.charts import Charts
from emo_assets.report.comparisons import JudgeView, Rows, finding_link, judge_views, rows_of
from emo_assets.report.decisions import Decisions
from emo_assets.report.dialogues import write_dialogues
from emo_assets.report.figure_files import FigureFiles
from emo_assets.report.page_data import MediaLinks
from emo_assets.report.paper import write_sheet
from emo_assets.report.plain import PlainWords
from emo_assets.report.replies import write_replies
from emo_assets.report.sets import write_sets
from emo_assets.report.sheet import Row, Sheet
from emo_assets.report.tone_checks import tone_check_sentences
from emo_assets.report.wording import Words
from emo_assets.store.database import Database, open_database
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Study
from emo_assets.translation import LANGUAGES

# These hold a row per item, this machine's paths or raters' names. `emo query` exports them.
_NOT_EXPORTED = [
    "samples",
    "artifacts",
    "outputs",
    "verdicts",
    "variant_verdicts",
    "tone_verdicts",
    "scores",
    "speech_checks",
    "calls",
    "raters",
]
_MOST_UNFOLDED = 12
# English first, since the files for a paper take its words.
_INDEX_PAGES = {code: "index.html" if code == "en" else f"index.{code}.html" for code in LANGUAGES}


@doing("Writing the report")
def publish_report(study: Study) -> Path:
    folder, aside = study.data_path / "report", study.data_path / ".report"
    with named_lock(study.data_path, "report"), open_database(study.data_path) as database:
        shutil.rmtree(aside, ignore_errors=True)
        (aside / "tables").mkdir(parents=True)
        _export_tables(database, aside / "tables")
        media = MediaLinks(aside, study.data_path)
        write_report(database, about_study(study, database), aside, media)
        shutil.rmtree(folder, ignore_errors=True)
        aside.rename(folder)
    return folder / "index.html"


def write_report(
    database: Database, about: About, folder: Path, media: MediaLinks, draws_pdf: bool = True
) -> None:
    """The same tables give the same files, which is how an export's report is verified."""
    folder.mkdir(exist_ok=True)
    write_replies(database, folder, media, about.language)
    write_dialogues(database, folder, media)
    write_sets(database, folder, media, about.language)
    rows, files, environment = rows_of(database), FigureFiles(folder, draws_pdf), _environment()
    for code, name in _INDEX_PAGES.items():
        words = Words(code, about, bool(rows("staging.settings")[0]["n_dialogues"]))
        environment.globals.update(_parts(database, rows, about, words, files))
        environment.globals.update(
            saved=_SheetFiles(folder, words), has_file=lambda n: (folder / n).exists()
        )
        (folder / name).write_text(environment.get_template("index.html").render(), "utf-8")
    for page in PAGES.iterdir():
        if page.name not in ("index.html", "parts.html", "methods.txt"):
            shutil.copyfile(page, folder / page.name)


def _export_tables(database: Database, folder: Path) -> None:
    listed = database.query(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' "
        "AND 'main.' || table_name NOT IN (SELECT name FROM meta.own_sql)"
    )
    for name in (name for (name,) in listed.rows if name not in _NOT_EXPORTED):
        if (table := database.query(f'FROM "{name}"')).rows:
            # Excel needs the byte-order mark to show Hangul.
            (folder / f"{name}.csv").write_text(formats.as_csv(table), encoding="utf-8-sig")


class _SheetFiles:
    """Gives a sheet its stem, and writes its files unless an earlier page has."""

    def __init__(self, folder: Path, words: Words) -> None:
        self._folder, self._words = folder, words
        self._taken: Counter[str] = Counter()

    def __call__(self, sheet: Sheet) -> str:
        name = re.sub("[^a-z0-9]+", "-", sheet.caption.lower()).strip("-")[:100] or "table"
        self._taken[name] += 1
        name += f"-{self._taken[name]}" if self._taken[name] > 1 else ""
        stem = f"tables/{'paper' if sheet.is_open else 'more'}/{name}"
        if not (self._folder / f"{stem}.csv").exists():
            write_sheet(self._words.sheet(sheet), self._folder / stem)
        return stem


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(link=finding_link, explained=explained)
    environment.globals.update(
        most_unfolded=_MOST_UNFOLDED,
        languages={name: LANGUAGES[code] for code, name in _INDEX_PAGES.items()},
        findings_of=_findings_of,
        judge_sheets=judge_sheets,
        study_sheets=study_sheets,
        hearing_sheets=hearing_sheets,
    )
    return environment


def _parts(
    database: Database, rows: Rows, about: About, words: Words, files: FigureFiles
) -> dict[str, object]:
    decisions = Decisions(rows("findings"))
    views = judge_views(rows, decisions)
    return {
        "rows": rows,
        "about": about,
        "words": words,
        "say": words.say,
        "plain": PlainWords(words, about, rows),
        "views": views,
        "decisions": decisions,
        "charts": Charts(rows, files, words),
        "tone_checks": tone_check_sentences(rows("tone_checks"), words.say),
        "set_up": list(setup_sheets.set_up(database, rows, about, views)),
        "own_sheets": list(setup_sheets.own_sheets(database, about)),
    }


def _findings_of(view: JudgeView) -> list[Row]:
    """Of very many pairs, only those that are decided."""
    is_whole = len(view.pairs) == len(view.all_pairs)
    found = [row for row in view.own("findings") if row["kind"] != "hearing"]
    return [row for row in found if is_whole or row["is_decided"] or row["kind"] != "pair"]
