"""The rating page in a browser, and the file server. The votes here are a script's."""

import contextlib
import threading
import urllib.error
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from emo_assets.listen.files import file_server
from emo_assets_tests.lab import EMO, bundled_dialogues, free_port
from emo_assets_tests.servers import running


@contextlib.contextmanager
def listening(lab, *options):
    port = free_port()
    command = [EMO, "--study", lab.save(), "listen", "--port", port, *options]
    with running(command, lab.folder / "log", port) as process:
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
        process.kill()


@pytest.fixture
def answered(lab):
    lab.pool = bundled_dialogues(8)
    lab.pool[0]["situation"] = "<img src=x onerror=document.title='run'>"
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", modality="audio")
    lab.run()
    return lab


def enter(page, url, name):
    page.goto(url)
    page.fill("#rater", name)
    page.keyboard.press("Enter")


def test_a_rater_votes_blind_by_keyboard_resumes_and_becomes_a_judge(answered, page):
    best = {
        cell.audio.path.read_bytes() for cell in answered.cells("outputs") if cell.model == "good"
    }
    received, positions = [], []

    def rate(url, done):
        expect(page.locator("#progress")).to_have_text(f"{done} of 8 rated.")
        first = page.request.get(url + page.locator("audio").first.get_attribute("src"))
        positions.append("1" if first.body() in best else "2")
        received.extend([first.url, str(first.headers), page.content()])
        for key in [*positions[-1] * 4, "Enter"]:
            page.keyboard.press(key)
        expect(page.locator("#progress")).to_contain_text(f"{done + 1} of 8")

    with listening(answered) as url:
        enter(page, url, "Script")
        expect(page.locator("audio")).to_have_count(2)
        page.keyboard.press("s")
        page.wait_for_function("document.querySelectorAll('audio')[1].currentTime > 0")
        page.keyboard.press("Enter")
        for done in range(3):
            rate(url, done)
    with listening(answered) as url:
        enter(page, url, " script ")
        for done in range(3, 8):
            received.append(page.request.get(f"{url}/next?rater=script").text())
            rate(url, done)
    assert set(positions) == {"1", "2"} and page.title() == "Which reply is better?"
    assert not [text for text in received if "good" in text or "weak" in text]
    sql = "SELECT DISTINCT n_units, agreement FROM judge_agreement WHERE judge = 'people-audio'"
    assert answered.values(sql) == [(8, 1)]
    answered.pool[1]["turns"][0] = "다른 이야기"
    assert answered.values(
        "SELECT count(DISTINCT sample_id) FROM verdicts WHERE source = 'people'"
    ) == [7]


def test_text_can_be_rated_too(answered, page):
    with listening(answered, "--modality", "text") as url:
        enter(page, url, "script")
        expect(page.locator("#replies p")).to_have_count(2)
        expect(page.locator("#progress")).to_have_text("0 of 24 rated.")


def test_the_file_server_gives_speech_and_the_report_and_nothing_else(answered):
    answered.cli("report")
    speech = answered.cells("outputs")[0].audio.path.relative_to(answered.data)
    with file_server(answered.data, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def status(path, **headers):
            request = urllib.request.Request(
                f"http://127.0.0.1:{server.server_port}/{path}", headers=headers
            )
            try:
                return urllib.request.urlopen(request).status
            except urllib.error.HTTPError as refusal:
                return refusal.code

        assert status(speech) == status("report/index.html") == 200
        assert status("results.duckdb") == status("report/../../study.toml") == 404
        assert status(speech, Host="elsewhere.test") == 403
        server.shutdown()
