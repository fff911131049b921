"""The examples in the docs run, and the docs name what exists."""

import re
import tomllib

from emo_assets.study.base import Settings
from emo_assets.study.load import _known_keys
from emo_assets_tests.lab import ROOT, bundled_dialogues

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_every_query_returns_rows(lab):
    lab.pool = bundled_dialogues(6)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-emotion"]}
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful")
    lab.judge("first", modality="audio")
    lab.run()
    queries = blocks("queries.md", "sql")
    assert len(queries) > 5
    assert [query for query in queries if not lab.table(query)] == []
    listed = (ROOT / "docs" / "queries.md").read_text(encoding="utf-8")
    assert [name for name in lab.values("SHOW TABLES") if f"`{name}`" not in listed] == []


def test_the_custom_provider(lab):
    [code], [entry] = blocks("providers.md", "python"), blocks("providers.md", "toml")
    lab.settings |= tomllib.loads(entry)
    lab.save()
    (lab.folder / "shouting.py").write_text(code, encoding="utf-8")
    lab.run()
    assert [cell.text for cell in lab.cells("outputs")] == ["힘내!"] * 2


def test_a_rubric_of_ones_own(lab):
    lab.settings |= tomllib.loads(*blocks("judges.md", "toml"))
    lab.model("good")
    lab.judge("faithful")
    lab.run()
    assert lab.values("SELECT DISTINCT axis FROM winrate_overall") == ["warmth"]


def test_every_key_of_study_toml_is_documented():
    words = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in PAGES)))
    assert _known_keys(Settings) - words == set()


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]
