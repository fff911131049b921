"""The Korean of the pages is whole, and has no phrase that the pages have lost."""

import ast
import re
import tomllib

import pytest

from emo_assets import bundle
from emo_assets.people.ballots import QUESTIONS
from emo_assets.report import plain, wording
from emo_assets.study.wording import RUBRICS, as_scored, built_in_rubric
from emo_assets.tables.findings.withheld import MEANINGS
from emo_assets.translation import phrases

PACKAGE = bundle.TRANSLATIONS_DIR.parent
TABLES = tomllib.loads((bundle.TRANSLATIONS_DIR / "ko.toml").read_text("utf-8"))


def said_in(*patterns):
    found = set()
    for file in (file for pattern in patterns for file in PACKAGE.glob(pattern)):
        text = file.read_text("utf-8")
        found |= set(re.findall(r'(?:say|warn|folded|new Error)\(\s*"([^"]+)"(?!\s+")', text))
        found |= set(re.findall("data-say>([^<]+)", text))
    return found


def test_every_phrase_and_criterion_of_the_rating_page():
    wanted = said_in("people/rating.js", "people/rating.html") | set(QUESTIONS.values())
    for name, axis in (each for own in RUBRICS for each in built_in_rubric(own, "Korean").items()):
        wordings = list(filter(None, [axis.text, axis.audio]))
        wanted |= {name, *wordings, *map(as_scored, wordings), *axis.anchors}
    assert len(wanted) > 60 and wanted - phrases("ko", "rating").keys() == set()


def test_every_phrase_of_the_first_screen():
    wanted = said_in("report/*.py", "report/pages/*.html")
    wanted |= {phrase for both in plain.STATEMENTS.values() for phrase in both}
    tables = plain.ON_HEARING, plain.ON_MATCHING, plain.QUALIFIERS, plain.FAULTS, plain.STANDINGS
    for table in (*tables, plain.JOBS, MEANINGS, wording.VARIANT_LABELS):
        wanted |= set(table.values())
    assert len(wanted) > 120 and wanted - phrases("ko", "report").keys() == set()


@pytest.mark.parametrize("table", TABLES)
def test_a_translation_keeps_its_placeholders(table):
    for phrase, own in TABLES[table].items():
        assert set(re.findall(r"{\w+}", phrase)) == set(re.findall(r"{\w+}", own)), phrase


def test_no_sentence_of_the_report_is_left_over():
    texts = [file.read_text("utf-8") for file in PACKAGE.glob("report/pages/*.html")]
    for file in PACKAGE.glob("report/*.py"):
        nodes = ast.walk(ast.parse(file.read_text("utf-8")))
        texts += [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    source = "\n".join(texts)
    # Those with a mark are put together from their parts.
    sentences = [
        own for own in TABLES["report"] if own.endswith(".") and not re.search("[*†]", own)
    ]
    assert [own for own in sentences if own not in source] == []
