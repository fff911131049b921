"""Whatever shows a result obeys the gate. These walk all that a run writes, and name no table.

The planted study has large effects of every kind, and a fault that withholds each of them.
"""

import csv
import re

import dagster as dg
import pytest

from emo_assets.defs.environment import prepare_environment
from emo_assets.report.figures import COLOURS
from emo_assets.report.sheet import DECIDED, WITHHELD
from emo_assets_tests.fakes.endpoint import GOOD, WEAK, completion, error
from emo_assets_tests.lab import ROOT, bundled_dialogues

# What only a decided sentence may say. A withheld one asks whether it is "better or worse".
CLAIM = re.compile(
    r"\bleads\b|ahead of|(?<!better or )\b(better|worse) (than|from|against)"
    r"|(?<!whether good )(?<!whether weak )gains from"
    r"|(?<!who )gives (the best|better) replies|가장 좋습니다|보다 좋습니다|더 좋습니다"
)
INTERVAL = re.compile(r"\d \(−?[\d.]+, −?[\d.]+\)")
# Their intervals describe a judge, and compare no contestants or variants.
ON_JUDGES = ("order-and-position", "consistency-by-pair", "agreement-between-judges")


def planted(lab):
    lab.pool = [d | {"source": "xy"[n % 2]} for n, d in enumerate(bundled_dialogues(24))]
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-emotion"]}
    lab.settings |= {"audio_situation": True, "group_by": ["source"]}
    lab.hosted_voice()
    # Both contestants are the model that judges them.
    for name in ("good", "weak"):
        lab.model(name, speaks=True, model="faithful", system=name)
    lab.judge("faithful", variant_pairs="all")
    lab.judge(
        "listener", model="faithful", modality="audio", variant_pairs="all", common_voice=True
    )

    def answer(call):
        if call.task in ("judge", "speak"):
            return None
        told = (
            d for d in lab.pool if d["situation"] in call.text or d["turns"][0]["text"] in call.text
        )
        dialogue, name = next(told), call.body["messages"][0]["content"]
        is_good = name == "good" or bool(call.sounds)
        if call.task == "classify":
            is_lost = dialogue["category"] == "한"
            return error(400) if is_lost else completion(dialogue["category"] if is_good else "한")
        text = f"{GOOD if is_good else WEAK} {call.digest}"
        return completion(text, lab.endpoint.speak(text, name == "good"))

    lab.endpoint.override = answer
    return lab


@pytest.fixture(scope="module")
def withheld(module_lab):
    lab = planted(module_lab)
    lab.printed = lab.emo_here("run").output
    small = "SELECT DISTINCT kind FROM findings WHERE p_adjusted < 0.05 ORDER BY kind"
    assert lab.values(small) == ["accuracy", "contrast", "leader", "pair"]
    return lab


def report_files(lab, pattern):
    files = {file.name: file.read_text("utf-8-sig") for file in (lab.data / "report").glob(pattern)}
    assert files, pattern
    return files


def test_the_terminal_says_why_and_claims_nothing(withheld):
    assert "one model" in withheld.printed and "would settle it" in withheld.printed
    assert not CLAIM.search(withheld.printed)


def test_the_guides_query_of_what_may_be_claimed_returns_nothing(withheld):
    guide = (ROOT / "docs" / "guide.md").read_text("utf-8")
    [query] = re.findall(r'emo query "(SELECT sentence .*)"', guide)
    assert withheld.values(query) == []


def test_no_file_of_the_report_claims_or_colours_anything(withheld):
    for pattern in ("*.html", "data/index.js", "tables/findings.*", "tables/*/*"):
        for name, text in report_files(withheld, pattern).items():
            assert not CLAIM.findall(text), name
            assert not re.findall(r'class="[^"]*\b(?:better|worse|leads)\b', text), name
    for name, svg in report_files(withheld, "figures/*.svg").items():
        assert COLOURS["better"] not in svg and COLOURS["worse"] not in svg, name


def test_every_comparison_in_a_paper_table_is_marked_and_its_caption_says_why(withheld):
    captions, n_marked = report_files(withheld, "tables/paper/*.tex"), 0
    for name, text in report_files(withheld, "tables/*/*.csv").items():
        cells = [cell for row in csv.reader(text.splitlines()) for cell in row]
        compared = [cell for cell in cells if INTERVAL.search(cell.replace("§", ""))]
        if compared and not name.startswith(ON_JUDGES):
            assert all(cell.endswith(WITHHELD) for cell in compared), name
            n_marked += 1
            if latex := captions.get(name.replace(".csv", ".tex")):
                latex = latex.replace(r"\allowbreak{}", "")
                assert re.search(r"\\caption.*whatever the interval says: \w", latex), name
                assert latex.count(r"\ddagger") > len(compared), name
    assert n_marked > 20


def test_every_figures_caption_says_why(withheld):
    page = report_files(withheld, "index.html")["index.html"]
    captions = re.findall(r"<figcaption>(.*Bars are.*)", page)
    assert len(captions) > 4 and all("Not decided" in caption for caption in captions)


def test_the_page_of_a_rates_dialogues_says_why(withheld, page):
    page.goto((withheld.data / "report" / "index.html").as_uri())
    page.locator("a.rate:visible").first.click()
    page.get_by_text("we do not decide whether").wait_for()


def test_dagsters_metadata_claims_nothing_and_its_check_warns(withheld):
    prepare_environment(withheld.study())
    with dg.DagsterInstance.get() as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys())
        shown = {key: str(event.asset_materialization.metadata) for key, event in events.items()}
        [key] = (key for key in shown if key.path[-1] == "findings")
        check = instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(key, "no_withheld_finding")
        )
    assert "would settle it" in shown[key] and check.status.value == "FAILED"
    assert [key for key, text in shown.items() if CLAIM.search(text)] == []


def test_without_the_faults_the_same_outlets_do_claim_and_colour(lab):
    planted(lab).settings["audio_situation"] = False
    lab.settings |= {"tasks": ["respond"], "variants": ["text-bare"]}
    for judge in lab.settings["judges"].values():
        judge |= {"model": "other", "variant_pairs": [], "common_voice": False}
    answer = lab.endpoint.override

    def as_faithful(call):
        call.body["model"] = "faithful"
        return answer(call)

    lab.endpoint.override = as_faithful
    lab.run()
    lab.cli("report")
    page = report_files(lab, "index.html")["index.html"]
    assert CLAIM.search(page) and 'class="rate better"' in page and 'class="track better"' in page
    [rates] = report_files(lab, "tables/paper/win-rates-judged-by-faithful*.csv").values()
    assert f") {DECIDED}" in rates and WITHHELD not in rates
    assert any(COLOURS["better"] in svg for svg in report_files(lab, "figures/*.svg").values())
