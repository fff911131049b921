"""Writes the report folder: pages, figures, media and exported tables."""

import shutil
from pathlib import Path
from typing import Any

import jinja2

from emo_assets.db.results import Results, Table, open_results
from emo_assets.report import exports, findings
from emo_assets.report.charts import Charts
from emo_assets.report.comparisons import JudgeView, dialogues_link, judge_views, verdict_of
from emo_assets.report.dialogues import write_dialogues
from emo_assets.study.engines import ModelVoice
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE

_PAGES = Path(__file__).parent / "pages"
# These hold a row per item and this machine's paths. `emo query` exports them.
_ROW_LEVEL = (
    "samples",
    "artifacts",
    "outputs",
    "verdicts",
    "variant_verdicts",
    "speech_checks",
    "calls",
)
MOST_ROWS_ON_PAGE = 300


def write_report(study: Study) -> Path:
    folder, aside = study.data_path / "report", study.data_path / ".report"
    shutil.rmtree(aside, ignore_errors=True)
    (aside / "tables").mkdir(parents=True)
    with open_results(study.data_path) as results:
        tables = _export_tables(results, aside / "tables")
        write_dialogues(results, aside, study.data_path)
        page = _index_page(study, results, tables, Charts(results, aside))
    (aside / "index.html").write_text(page, encoding="utf-8")
    for name in ("dialogues.html", "dialogues.js", "style.css"):
        shutil.copyfile(_PAGES / name, aside / name)
    shutil.rmtree(folder, ignore_errors=True)
    aside.rename(folder)
    return folder / "index.html"


def _export_tables(results: Results, folder: Path) -> dict[str, Table]:
    listed = results.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
    names = sorted(name for (name,) in listed.rows if name not in _ROW_LEVEL)
    tables = {name: results.query(f'FROM "{name}"') for name in names}
    for name, table in tables.items():
        if table.rows:
            # Excel needs the byte-order mark to show Hangul.
            (folder / f"{name}.csv").write_text(exports.as_csv(table), encoding="utf-8-sig")
            (folder / f"{name}.md").write_text(exports.as_markdown(table), encoding="utf-8")
            (folder / f"{name}.tex").write_text(exports.as_latex(table), encoding="utf-8")
    return tables


def _index_page(study: Study, results: Results, tables: dict[str, Table], charts: Charts) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(plain=exports.plain, verdict=verdict_of, link=dialogues_link)
    views = judge_views(results)
    rows = {name: table.dicts() for name, table in tables.items()}
    sizes = results.query(
        "SELECT category, count(*) FROM samples GROUP BY 1 ORDER BY 2 DESC, 1"
    ).rows

    def of_judge(table: str, view: JudgeView) -> list[dict[str, Any]]:
        if "opponent" in tables[table].columns:
            return list(filter(view.owns, rows[table]))
        return [r for r in rows[table] if (r["judge"], r["modality"]) == (view.name, view.modality)]

    environment.globals.update(rows=rows, of_judge=of_judge, most_rows=MOST_ROWS_ON_PAGE)
    return environment.get_template("index.html").render(
        study=study,
        views=views,
        findings=[list(findings.judge_findings(results, view)) for view in views],
        most_findings=findings.MOST_PER_JUDGE,
        variant_findings=list(findings.variant_findings(results)),
        accuracy_findings=list(findings.accuracy_findings(results)),
        charts=[charts.of_judge(view) for view in views],
        classification_charts=charts.of_classification(),
        category_sizes=sizes,
        tones=[("(audio-neutral)", NEUTRAL_TONE), *((name, study.tone(name)) for name, _ in sizes)],
        contestant_voice=study.tts.model if isinstance(study.tts, ModelVoice) else None,
        n_adopted=results.query("SELECT count(*) FROM artifacts WHERE source = 'adopted'").rows[0][
            0
        ],
        n_pending=sum(row["n_pending"] for row in rows["coverage"]),
    )
