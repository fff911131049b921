import csv
import io
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from emo_assets.report import figures, formats
from emo_assets.report.paper import write_sheet
from emo_assets.report.sheet import Cell, Sheet
from emo_assets.store.database import Table
from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import REFERENCE, bundled_dialogues, english_dialogues, needs_reference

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
        "audio_situation": True,
        "note": MARKUP,
        "name": MARKUP,
        "report_tables": ["my_notes"],
    }
    (marts := lab.folder / "sql" / "marts").mkdir(parents=True)
    (marts / "my_notes.sql").write_text(f"SELECT $${MARKUP}$$ AS note")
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
        lambda request: "ABORTED" in request.failure or trouble.append(request.url),
    )

    def open_report(folder):
        page.goto((folder / "index.html").as_uri())
        return page

    yield open_report
    assert trouble == [] and page.title() != "run"


def test_the_first_screen_answers_the_question(sent, opened):
    page = opened(sent)
    expect(page.locator("h1")).to_have_text(MARKUP)
    first = page.locator("#first")
    seen = first.inner_text()
    for words in (
        "Models were given 12 Korean dialogues, as picture and emotional speech.",
        "faithful: This judge is a model.",
        "it favours a reply for its place",
        "good gives the best replies.",
    ):
        assert words in seen
    assert not re.findall(r"image-bare|audio-emotion|\bhuman\b|p-value|\bp [=≤<]|axis|unit", seen)
    expect(first.locator(".forest .label").first).to_have_text("good vs the dataset")
    expect(first.locator(".standings .badge")).to_have_text(["untested", "distrusted"])
    assert first.bounding_box()["height"] < 800
    first.locator("#found summary").first.click()
    assert "good leads, ahead of" in first.inner_text() and "p-value" in first.inner_text()
    assert "good (openai)" in page.inner_text("main").partition("The study has 12 dialogues")[2]


def test_the_korean_first_screen_has_only_names_in_english(sent, opened):
    page = opened(sent)
    page.get_by_text("한국어").first.click()
    expect(page.locator("#found")).to_contain_text("good의 응답이 가장 좋습니다.")
    names = {"good", "weak", "hoarse", "faithful", "first", "vs"}
    assert set(re.findall("[a-z]{2,}", page.inner_text("#first"))) <= names


def test_a_distrusted_judges_claims_are_folded_and_marked(sent, opened):
    page = opened(sent)
    expect(page.get_by_text("the dataset gives better replies than weak.").first).to_be_visible()
    expect(page.get_by_text("The judge is first, and").first).to_be_hidden()
    page.click(".unsafe > summary")
    expect(page.locator(".unsafe th", has_text="overall†").first).to_be_visible()
    page.locator(".unsafe a.rate").first.click()
    expect(page.locator("#standing")).to_contain_text("Do not rely on this judge")


def test_an_unparsed_label_leads_to_its_reply_request_and_speech(sent, opened):
    page = opened(sent)
    page.locator("a[href*='only=unparsed'][href*='audio-emotion']").first.click()
    card = page.locator("article").first
    expect(card).to_contain_text(MARKUP)
    expect(card).to_contain_text("It names no single label")
    card.locator("summary").click()
    assert card.locator("pre audio").evaluate("p => p.play().then(() => p.duration)") > 0.1


def test_the_users_own_table_is_shown_as_text(sent, opened):
    expect(opened(sent).locator(".sheet", has_text="my_notes").locator("td")).to_have_text(MARKUP)


def test_each_table_exports_as_shown(sent, opened):
    shown = opened(sent).eval_on_selector_all(
        ".sheet",
        """sheets => sheets.map(sheet => [
            sheet.querySelector('.shown a').getAttribute('href'),
            [...sheet.querySelectorAll('tr')].map(row => [...row.cells].map(c => c.textContent)),
        ])""",
    )
    assert len({link for link, _ in shown}) == len(shown) > 20
    for link, rows in shown:
        with (sent / link).open(encoding="utf-8-sig", newline="") as file:
            assert list(csv.reader(file)) == [[" ".join(c.split()) for c in row] for row in rows]


def test_on_a_phone_nothing_is_tiny_or_off_screen(sent, opened):
    page = opened(sent)
    page.set_viewport_size({"width": 390, "height": 800})
    size = "label => parseFloat(getComputedStyle(label).fontSize)"
    assert page.locator(".forest .label").first.evaluate(size) >= 13
    assert page.evaluate("[...document.images].every(image => image.width >= image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    edges = "rates => rates.map(rate => rate.parentNode.getBoundingClientRect().right)"
    assert max(page.locator("a.rate:visible").evaluate_all(edges)) <= 390
    page.locator("a.rate").first.click()
    words = page.get_by_text("planted").first.bounding_box()
    assert (
        words["x"] + words["width"] <= page.evaluate("document.documentElement.scrollWidth") == 390
    )


def test_a_reload_keeps_the_page(sent, opened):
    page = opened(sent)
    page.locator("a.rate").first.click()
    page.click("#next")
    page.reload()
    expect(page.locator("#page")).to_have_text("Page 2 of 2")


@pytest.mark.opt_in
def test_pipers_speech_plays_in_the_report(lab, opened):
    lab.pool = english_dialogues(1)
    lab.settings |= {"language": "en", "variants": ["audio-neutral"], "tts": {"kind": "piper"}}
    lab.model("good", speaks=True, voice="piper")
    lab.judge("longer")
    said = completion("That is good news, and I am glad for you.")
    lab.endpoint.override = lambda call: said if call.model == "good" else None
    lab.run()
    lab.cli("report")
    page = opened(lab.data / "report")
    page.locator("a.rate").first.click()
    expect(page.locator("audio")).to_have_count(2)
    durations = page.locator("audio").evaluate_all(
        "players => Promise.all(players.map(p => p.play().then(() => p.duration)))"
    )
    assert min(durations) > 1


def test_pending_units_are_labelled_and_counted_in_calls(lab, opened):
    lab.model("good")
    lab.judge("faithful", daily_calls=3)
    lab.run()
    lab.cli("report")
    page = opened(lab.data / "report")
    expect(page.locator(".notice")).to_contain_text("1 call is left")
    page.locator("a.rate").first.click()
    expect(page.get_by_text("Pending: the judge has not been asked yet.")).to_have_count(1)


def has_latex():
    return shutil.which("pdflatex") and not subprocess.run(["kpsewhich", "kotex.sty"]).returncode


@pytest.mark.skipif(not has_latex(), reason="needs pdflatex and kotex")
def test_the_tables_and_figures_for_a_paper_compile_and_fit_a4(sent, tmp_path):
    rows = [[Cell("org/" + "Very_Long-Name" * 8)]] * 80
    write_sheet(Sheet("정 & 한", "", ["model"], rows, "5% [x]", True), tmp_path / "long")
    files = [*sent.rglob("*.tex"), tmp_path / "long.tex"]
    labels = [
        own for file in files for own in re.findall(r"\\label{(.*?)}", file.read_text("utf-8"))
    ]
    reference = {"tab:set-up", "tab:line-up", "tab:stimuli-by-category"}
    assert reference | {"tab:text-beside-audio-by-criterion"} < set(labels)
    inputs = "".join(rf"\input{{{file}}}\clearpage" for file in files)
    packages = r"\usepackage{array,booktabs,graphicx,kotex}"
    document = (
        rf"\documentclass[a4paper]{{article}}{packages}\begin{{document}}{inputs}\end{{document}}"
    )
    (paper := tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", f"-output-directory={tmp_path}", paper]
    subprocess.run(command, cwd=sent, check=True)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert not re.findall("Overfull.*|Float too large.*|Missing character.*", log)
    assert len(set(labels)) == len(labels) >= len(files)


def test_a_win_rate_leads_to_its_dialogues_with_speech_and_filters(sent, opened):
    page = opened(sent)
    page.click(".unsafe > summary")
    page.locator("a.rate[href*='judge=first'][href*='axis=overall']").first.click()
    expect(page.locator("#summary")).to_contain_text("0.500, over 24 comparisons")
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
        (card.locator("summary").first, "다음은 두 사람의 대화입니다"),
        (card.locator("summary").last, "Reply 1:"),
    ):
        expect(card).not_to_contain_text(words)
        fold.click()
        expect(card).to_contain_text(words)
    expect(card.locator("pre").first).to_contain_text(MARKUP)
    expect(card.locator("pre audio")).to_have_attribute("src", re.compile("^media/"))


def test_a_rate_between_variants_leads_to_its_dialogues(sent, opened):
    page = opened(sent)
    page.locator("td a[href*='subject=weak'][href*='axis=overall']").click()
    expect(page.locator("#title")).to_have_text(
        "weak: audio-emotion vs image-bare, judged by faithful"
    )
    expect(page.locator("#summary")).to_contain_text("0.500, over 12 comparisons")
    expect(page.locator("article").first.locator(".replies b")).to_have_text(
        ["audio-emotion", "image-bare"]
    )


def test_every_download_exists(sent, opened):
    links = opened(sent).eval_on_selector_all(
        ".downloads a, figcaption a", "links => links.map(a => a.getAttribute('href'))"
    )
    assert {link.rpartition(".")[2] for link in links} == {"csv", "pdf", "tex", "svg"}
    assert all((sent / link).stat().st_size for link in links)
    assert not [pdf for pdf in sent.glob("figures/*.pdf") if b"/Type3" in pdf.read_bytes()]


@needs_reference
def test_the_speakbench_import(lab, opened):
    lab.settings = {"data_dir": "data"}
    lab.cli("import", "verdicts", REFERENCE / "speakbench.csv")
    lab.cli("report")
    page = opened(lab.data / "report")
    rate = page.locator("a.rate:visible").first
    shown = float(rate.inner_text())
    rate.click()
    expect(page.locator("article")).to_have_count(20)
    assert float(page.inner_text("#summary").split(": ")[1][:5]) == pytest.approx(shown, abs=0.006)


@needs_reference
def test_an_imported_winner_is_shown_with_its_published_rate(lab, opened):
    lab.settings = {"data_dir": "data"}
    lab.cli("import", "verdicts", REFERENCE / "alpaca_eval.csv")
    lab.cli("report")
    assert opened(lab.data / "report").locator("#first .forest .value").first.inner_text() == "0.70"


def test_exported_text_stays_text():
    table = Table(
        ["name", "rate"], [("=1+1", -0.5), ("a|b <i>\n*c*", 1.0), (r"\input{x} 5% & _", None)]
    )
    assert list(csv.reader(io.StringIO(formats.as_csv(table))))[1] == ["'=1+1", "-0.5"]
    assert formats.as_markdown(table).splitlines()[3] == r"| a\|b \<i\> \*c\* | 1.000 |"
    assert r"\textbackslash{}input\{x\} 5\% \& \_ &  \\" in formats.as_latex(table)


def drawn(label):
    estimate = figures.Estimate(label, 0.5, 0.4, 0.6, "better")
    return figures.as_file(figures.forest([estimate], "", 0.5), "svg")


def test_a_figure_draws_hangul_as_outlines():
    def shapes(label):
        return drawn(label).count(b"<path id=")

    # A font without Hangul would draw one box for every syllable.
    assert shapes("기쁨슬픔") == shapes("기") + 3


def test_a_long_label_keeps_its_end():
    def shapes(end):
        return drawn(f"{'a' * 60} vs {'a' * 60} {end}")

    assert shapes("정") != shapes("한")


def test_a_carriage_return_neither_splits_a_row_nor_frees_a_formula():
    text = formats.as_csv(Table(["model"], [("a\r=1+1",)]))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["model"], ["a\r=1+1"]]
