"""People who score and who label. The votes here are a script's."""

import base64
import re

import pytest
from playwright.sync_api import expect

from emo_assets.audio import read_clip
from emo_assets_tests.fakes.endpoint import GOOD, WEAK
from emo_assets_tests.fakes.tones import PITCHES, heard, with_tones
from emo_assets_tests.lab import CATEGORIES, bundled_dialogues
from emo_assets_tests.people.scripted import exported, sent_back
from emo_assets_tests.people.test_page import hear_all

MEANS = "SELECT model, mean, n_raters FROM mean_scores WHERE axis = 'overall' ORDER BY model"


@pytest.fixture
def answered(lab):
    lab.pool = bundled_dialogues(12)
    lab.model("good")
    lab.model("weak")
    lab.run()
    return lab


@pytest.fixture
def spoken(lab):
    lab.pool = [
        {"id": f"d{n}", "category": CATEGORIES[n % 4], "turns": ["말" * (n + 2), "응"]}
        for n in range(10)
    ]
    lab.settings |= {"crossed_tones": list(PITCHES), "tasks": ["classify"], "variants": []}
    with_tones(lab).run()
    return lab


def scoring(lab, leniency):
    own = {dialogue["situation"]: dialogue["turns"][-1]["text"] for dialogue in lab.pool}

    def score(item):
        text = item["replies"][0]["text"]
        merit = 3 * (GOOD in text) + (WEAK in text) + 2 * (text == own[item["situation"]])
        return str(1 + merit + leniency * bool(merit))

    return score


def test_scores_of_raters_give_a_mos_whose_difference_ignores_their_strictness(answered):
    packets = exported(answered, "--task", "score", "--raters", 6, "--items", 36)
    files = [
        sent_back(answered, p, f"R{n}", scoring(answered, n % 2)) for n, p in enumerate(packets)
    ]
    assert answered.cli("import", "votes", *files).exit_code == 0
    assert answered.values(MEANS) == [("good", 4.5, 6), ("human", 3.5, 6), ("weak", 2.5, 6)]
    assert answered.values("SELECT DISTINCT n_checks, n_checks_passed FROM raters") == [(3, 3)]
    # Every dialogue has the same mean, so only the raters can be this wide.
    assert min(answered.values("SELECT ci_high - ci_low FROM mean_scores")) > 1
    decided = "SELECT model, opponent, estimate FROM findings WHERE is_decided AND axis = 'overall'"
    assert ("good", "weak", 2) in answered.values(decided)


def test_a_rater_who_gives_everything_5_decides_nothing(answered):
    [packet] = exported(answered, "--task", "score", "--raters", 1, "--items", 36)

    def careless(item):
        return "4" if WEAK in item["replies"][0]["text"] else "5"

    answered.cli("import", "votes", sent_back(answered, packet, "Kim", careless))
    assert answered.values("SELECT fault FROM raters") == ["missed 3 of 3 attention checks"]
    assert answered.values("SELECT count(*) FROM findings WHERE is_decided") == [0]


def by_ear(item):
    return heard(read_clip(base64.b64decode(item["replies"][0]["audio"].partition(",")[2])).wav())


def test_labels_of_raters_are_the_ceiling_of_hearing(spoken):
    packets = exported(spoken, "--task", "label", "--items", 10)
    assert len(packets) == 4
    lengths = sorted({by_ear(item)[1] for item in packets[0]["items"]})

    def label(item):
        tone, n_samples = by_ear(item)
        return tone if tone in item["choices"] else "말" * (lengths.index(n_samples) + 2)

    for packet in packets:
        assert len({by_ear(item)[1] for item in packet["items"]}) == 10 == len(packet["items"]) - 3
    files = [sent_back(spoken, packet, f"R{n}", label) for n, packet in enumerate(packets)]
    assert spoken.cli("import", "votes", *files).exit_code == 0
    assert spoken.values("SELECT model, n_sets, hearing FROM hearing") == [("people", 10, 1)]
    found = "SELECT is_decided, withheld FROM findings WHERE kind = 'hearing'"
    assert spoken.values(found) == [(True, None)]
    page = next((spoken.folder / "out").iterdir()).read_text("utf-8")
    assert not re.search(r'audio-crossed|"d\d"|expected', page)


def test_labels_of_text_are_a_row_of_accuracy(lab):
    lab.pool, lab.settings["tasks"] = bundled_dialogues(6), ["classify"]
    lab.run()
    [packet] = exported(lab, "--raters", 1)

    def label(item):
        text = item["replies"][0]["text"]
        [own] = [d for d in lab.pool if d["turns"][0]["text"] in text]
        return next(
            c for c in item["choices"] if c == own["category"] or (len(c) > 4 and c in text)
        )

    lab.cli("import", "votes", sent_back(lab, packet, "Kim", label))
    assert lab.values("SELECT model, n, accuracy FROM accuracy") == [("people", 6, 1)]


@pytest.mark.parametrize(
    ("study", "task", "title"),
    [
        ("answered", "compare", "어느 응답이 더 좋습니까?"),
        ("answered", "score", "이 응답은 얼마나 좋습니까?"),
        ("spoken", "label", "어떤 감정입니까?"),
    ],
)
def test_a_korean_packet_is_rated_in_korean_on_a_phone(request, page, study, task, title):
    lab = request.getfixturevalue(study)
    [packet] = exported(lab, "--task", task, "--raters", 1, "--items", 3)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(next((lab.folder / "out").iterdir()).as_uri())
    expect(page.locator("h1")).to_have_text(title)
    page.fill("#rater", "서연")
    page.keyboard.press("Enter")
    for done in range(1, len(packet["items"]) + 1):
        assert not re.findall("[a-z]{3,}", page.inner_text("#axes") + page.inner_text("#save"))
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        hear_all(page)
        for row in page.locator(".axis").all():
            row.locator("input").first.click()
        page.click("#save")
        expect(page.locator("#progress")).to_contain_text(f"{done}개 완료")
    with page.expect_download() as download:
        page.click("#download")
    assert f"{done} new" in lab.cli("import", "votes", download.value.path()).stdout
