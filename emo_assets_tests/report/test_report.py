import csv
import io
import shutil

import pytest
from playwright.sync_api import expect

from emo_assets.db.results import Table
from emo_assets.report import exports, figures
from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import REFERENCE, bundled_dialogues, needs_reference

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def sent(module_lab, tmp_path_factory):
    """The report as a colleague gets it: zipped, and away from its study."""
    lab = module_lab
    lab.pool = bundled_dialogues(12)
    lab.pool[0]["situation"] = MARKUP
    lab.settings |= {
        "tasks": ["classify", "respond"],
        "variants": ["image-bare", "audio-emotion"],
        "note": MARKUP,
    }
    lab.endpoint.override = lambda call: completion(MARKUP) if call.model == "hoarse" else None
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.model("hoarse")
    lab.judge("faithful", anchor="human", variant_pairs="all")
    lab.judge("first", modality="audio")
    lab.run()
    lab.cli("report")
    folder = tmp_path_factory.mktemp("sent")
    shutil.unpack_archive(shutil.make_archive(folder / "r", "zip", lab.data / "report"), folder)
    shutil.rmtree(lab.data)
    return folder


@pytest.fixture
def opened(page):
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "requestfailed",
        lambda request: request.resource_type == "media" or trouble.append(request.url),
    )

    def open_report(folder):
        page.goto((folder / "index.html").as_uri())
        return page

    yield open_report
    assert trouble == [] and page.title() != "run"


def test_it_opens_with_findings_no_stronger_than_their_intervals(sent, opened):
    page = opened(sent)
    findings = " ".join(page.locator(".findings").all_inner_texts())
    assert "good is better than human: win rate 1.00" in findings
    assert "weak is worse than human" in findings
    assert "we cannot tell whether good is better or worse than weak" in findings
    expect(page.locator("h3", has_text="Judged by first").locator(".badge")).to_have_text(
        "distrusted"
    )
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 7
    assert "good (openai)" in page.inner_text("main").partition("The study has 12 dialogues")[2]


def test_a_win_rate_leads_to_its_dialogues_with_speech_and_filters(sent, opened):
    page = opened(sent)
    page.locator("a.rate[href*='judge=first'][href*='axis=overall']").first.click()
    expect(page.locator("#summary")).to_contain_text("0.500, over 24 units")
    page.select_option("[name=category]", "정")
    page.select_option("[name=variant]", "audio-emotion")
    page.check("[name=disagree]")
    expect(page.locator("article")).to_have_count(2)
    card = page.locator("article").first
    expect(card.get_by_text("planted 1")).to_have_count(2)
    durations = card.locator("audio").evaluate_all(
        "players => Promise.all(players.map(p => p.play().then(() => p.duration)))"
    )
    assert len(durations) == 3 and min(durations) > 0.1


def test_replies_stay_text_and_the_disagreement_filter_hides_agreement(sent, opened):
    page = opened(sent)
    page.locator("a.rate[href*='model=hoarse']").first.click()
    expect(page.locator("article").first).to_contain_text(MARKUP)
    page.check("[name=disagree]")
    expect(page.locator("article")).to_have_count(0)


def test_a_request_unfolds_as_text_and_holds_no_path_of_this_machine(sent, opened):
    page = opened(sent)
    page.locator("a.rate[href*='model=hoarse']").first.click()
    card = page.locator("article").first
    for fold, words in (
        (card.locator("summary").first, "[audio: store/blobs/"),
        (card.locator("summary").last, "Reply 1:"),
    ):
        expect(card).not_to_contain_text(words)
        fold.click()
        expect(card).to_contain_text(words)
    expect(card.locator("pre").first).to_contain_text(MARKUP)


def test_a_rate_between_variants_leads_to_its_dialogues(sent, opened):
    page = opened(sent)
    assert "For good, judged by faithful on overall, we cannot tell" in page.inner_text("main")
    page.locator("td a[href*='subject=weak'][href*='axis=overall']").click()
    expect(page.locator("#title")).to_have_text(
        "weak: audio-emotion vs image-bare, judged by faithful"
    )
    expect(page.locator("#summary")).to_contain_text("0.500, over 12 units")
    expect(page.locator("article").first.locator(".replies b")).to_have_text(
        ["audio-emotion", "image-bare"]
    )


def test_every_download_exists(sent, opened):
    links = opened(sent).eval_on_selector_all(
        ".downloads a, figcaption a", "links => links.map(a => a.getAttribute('href'))"
    )
    assert {link.rpartition(".")[2] for link in links} == {"csv", "md", "tex", "svg"}
    assert all((sent / link).stat().st_size for link in links)


@needs_reference
def test_the_speakbench_import(lab, opened):
    lab.settings = {"data_dir": "data"}
    lab.cli("import", "verdicts", REFERENCE / "speakbench.csv")
    lab.cli("report")
    page = opened(lab.data / "report")
    rate = page.locator("a.rate").first
    shown = float(rate.inner_text())
    rate.click()
    expect(page.locator("article")).to_have_count(20)
    assert float(page.inner_text("#summary").split(": ")[1][:5]) == pytest.approx(shown, abs=0.006)


def test_exported_text_stays_text():
    table = Table(
        ["name", "rate"], [("=1+1", -0.5), ("a|b <i>\n*c*", 1.0), (r"\input{x} 5% & _", None)]
    )
    assert list(csv.reader(io.StringIO(exports.as_csv(table))))[1] == ["'=1+1", "-0.5"]
    assert exports.as_markdown(table).splitlines()[3] == r"| a\|b \<i\> \*c\* | 1.000 |"
    assert r"\textbackslash{}input\{x\} 5\% \& \_ &  \\" in exports.as_latex(table)


def test_a_figure_draws_hangul_as_outlines():
    def shapes(label):
        return figures.forest([figures.Estimate(label, 0.5, 0.4, 0.6, "better")], "", 0.5).count(
            b"<path id="
        )

    # A font without Hangul would draw one box for every syllable.
    assert shapes("기쁨슬픔") == shapes("기") + 3


def test_a_carriage_return_neither_splits_a_row_nor_frees_a_formula():
    text = exports.as_csv(Table(["model"], [("a\r=1+1",)]))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["model"], ["a\r=1+1"]]
