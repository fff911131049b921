"""All that the report says of the study itself, as plain text. The rest comes from the tables.

An export holds this, so that its report can be made again without the study.
"""

import json
import re
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

import jinja2
from pydantic import BaseModel

from emo_assets.names import without_folders
from emo_assets.report.comparisons import Rows, judge_views, rows_of
from emo_assets.report.decisions import Decisions
from emo_assets.store.database import Database
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE

PAGES = Path(__file__).parent / "pages"
_COUNTS = """
SELECT
    (SELECT count(*) FROM artifacts WHERE source = 'adopted'),
    (SELECT count(*) FROM samples WHERE len(gold_labels) > 1),
    (SELECT count(*) FROM staging.clusters WHERE cluster <> sample_id)
"""


class About(BaseModel):
    title: str
    note: str | None
    day: str
    language: str
    language_name: str
    tasks: list[str]
    # As study.toml names them; and for derived ones, the labels that it gives.
    variants: list[str]
    labels: dict[str, str]
    voice: str | None
    contestant_voice: str | None
    own_tables: list[str]
    methods: list[str]
    prompts: dict[str, str]


def about_study(study: Study, database: Database) -> About:
    rows, derived = rows_of(database), study.derived_variants
    is_spoken = any(study.variant(name).speaking for name in study.variants)
    prompts = dict(_prompts(study, rows))
    return About(
        title=study.name or study.file.parent.name,
        note=study.note,
        day=date.today().isoformat(),
        language=study.wording.code,
        language_name=study.wording.name,
        tasks=list(study.tasks),
        variants=list(dict.fromkeys(study.variant(name).family for name in study.variants)),
        labels={name: own.label for name, own in derived.items() if own.label},
        voice=study.tts.description if is_spoken else None,
        contestant_voice=study.tts.reader,
        own_tables=study.report_tables,
        methods=_methods(study, database, rows, prompts),
        prompts=prompts,
    )


def _methods(study: Study, database: Database, rows: Rows, prompts: dict[str, str]) -> list[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PAGES), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters.update(
        short_name=without_folders, as_json=partial(json.dumps, ensure_ascii=False)
    )
    [(n_adopted, n_several_labels, n_copies)] = database.query(_COUNTS).rows
    text = environment.get_template("methods.txt").render(
        study=study,
        rows=rows,
        views=judge_views(rows, Decisions([])),
        category_sizes=category_sizes(database),
        prompts=prompts,
        n_adopted=n_adopted,
        n_several_labels=n_several_labels,
        n_copies=n_copies,
    )
    return [
        " ".join(paragraph.split()) for paragraph in re.split(r"\n\n+", text) if paragraph.strip()
    ]


def category_sizes(database: Database) -> list[tuple[str, int]]:
    return database.query(
        "SELECT category, count(*) FROM samples GROUP BY 1 ORDER BY 2 DESC, 1"
    ).rows


def _prompts(study: Study, rows: Rows) -> Iterator[tuple[str, str]]:
    """Each under its heading."""
    for variant, name, form in rows("staging.settings")[0]["prompt_forms"]:
        own = study.in_language_of(variant)
        language = "" if own is study else f", in {own.wording.name}"
        yield form.replace("_", " ") + language, own.prompt(None, name, form)
    for name, derived in study.derived_variants.items():
        yield from ((f"{task}, in {name}", text) for task, text in derived.prompts.items())
    for name, model in study.active_models.items():
        yield from ((f"{task}, for {name}", text) for task, text in model.prompts.items())
    for name, judge in study.active_judges.items():
        if not judge.is_baseline:
            yield (
                f"judge {name}",
                study.prompt(judge, "score" if judge.mode == "score" else "judge"),
            )
        if judge.hearing and not judge.is_baseline:
            yield f"judge {name}, on tone", study.prompt(judge, "judge_tone")
    is_emotional = any(study.variant(name).emotional for name in study.variants)
    categories = sorted(
        {row["category"] for row in rows("staging.dialogues")} if is_emotional else []
    )
    if tones := {name: study.tone(name) for name in (*categories, *study.crossed_tones)}:
        lines = (
            f"{name}: {tone.instruction} Pitch ×{tone.pitch}, rate ×{tone.rate}."
            for name, tone in {"(no tone)": NEUTRAL_TONE, **tones}.items()
            if tone
        )
        yield "tones", "\n".join(lines)
