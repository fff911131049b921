"""The rating page in a browser, on Piper's speech. The votes here are a script's."""

import contextlib
import json
import shutil
from functools import partial

import psutil
import pytest
from playwright.sync_api import expect

from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import EMO, english_dialogues, free_port, wait_for
from emo_assets_tests.servers import running

SAID = {"good": "That must have been hard on you.", "weak": "Anyway, the weather is fine today."}


@contextlib.contextmanager
def listening(lab, *options):
    port = free_port()
    command = [EMO, "--study", lab.save(), "listen", "--port", port, *options]
    with running(command, lab.folder / "log", port) as process:
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        yield f"http://127.0.0.1:{port}"
        process.kill()


@pytest.fixture(scope="module")
def spoken(module_lab):
    lab = module_lab
    lab.pool = english_dialogues(8)
    lab.pool[0]["situation"] = "</script><img src=x onerror=document.title='run'>"
    lab.settings["language"] = "en"
    for name in SAID:
        lab.model(name, speaks=True, voice="piper")
    lab.endpoint.override = lambda call: completion(SAID[call.model])
    lab.run()
    return lab


@pytest.fixture(scope="module")
def served(spoken):
    with listening(spoken) as url:
        yield url


@pytest.fixture(scope="module")
def packet(spoken):
    spoken.cli("listen", "--export", spoken.folder / "packets", "--raters", 1)
    [file] = (spoken.folder / "packets").iterdir()
    return file.as_uri()


@pytest.fixture(params=["served", "packet"])
def url(request):
    return request.getfixturevalue(request.param)


def enter(page, url, name):
    page.goto(url)
    page.fill("#rater", name)
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text(name.strip())


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def chosen(page):
    return page.eval_on_selector_all("input:checked", "inputs => inputs.map(each => each.value)")


PLAY_ALL = """document.querySelectorAll('audio').forEach(
    audio => Object.assign(audio, {playbackRate: 16, currentTime: 0}).play()
)"""
ARE_HEARD = "[...document.querySelectorAll('audio')].every(isHeard)"


def hear_all(page):
    page.evaluate(PLAY_ALL)
    page.wait_for_function(ARE_HEARD)


def rate(page, keys, done):
    hear_all(page)
    press(page, f"{keys} Enter")
    expect(page.locator("#progress")).to_have_text(f"{done} of 8 rated.")


PLAYING = "[...document.querySelectorAll('audio')].map(audio => +!audio.paused).join('')"


def listen_and_choose(page):
    page.locator(".player button").first.click()
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    press(page, "s")
    assert page.evaluate(PLAYING) == "01"
    page.locator(".player button").first.click()
    assert page.evaluate(PLAYING) == "10"
    page.locator(".player button").first.click()
    page.locator(".player input").first.fill("0.8")
    page.wait_for_function(
        "(a => a.currentTime / a.duration > 0.79)(document.querySelector('audio'))"
    )
    page.locator("[name=axis0][value='2']").click()
    page.locator("[name=axis2][value='2']").click()
    press(page, "1 3 1 1")
    assert chosen(page) == ["2", "tie", "2", "1"]
    rate(page, "", 1)


def test_one_clip_plays_at_a_time_and_keys_and_mouse_work_together(page, url):
    enter(page, url, "listener")
    listen_and_choose(page)


def test_back_corrects_a_vote_and_a_stale_tab_cannot_undo_that(page, url):
    enter(page, url, "Two Tabs")
    stale = page.context.new_page()
    stale.goto(url)
    expect(stale.locator("#name")).to_have_text("Two Tabs")
    rate(page, "1 1 1 1", 1)
    page.click("#back")
    assert chosen(page) == ["1"] * 4
    rate(page, "2 2 2 2", 1)
    expect(page.locator("input:checked")).to_have_count(0)
    hear_all(stale)
    press(stale, "3 3 3 3 Enter")
    expect(stale.locator("#error")).to_contain_text("another tab")
    assert chosen(stale) == ["2"] * 4
    page.reload()
    page.click("#back")
    assert chosen(page) == ["2"] * 4


def test_a_change_is_saved_on_the_way_back_and_forward(page, url):
    enter(page, url, "To And Fro")
    rate(page, "1 1 1 1", 1)
    rate(page, "1 1 1 1", 2)
    expect(page.locator("#forward")).to_be_disabled()
    page.click("#back")
    press(page, "2 2 2 2")
    page.click("#back")
    expect(page.locator("#back")).to_be_disabled()
    assert chosen(page) == ["1"] * 4
    page.click("#forward")
    expect(page.locator("#back")).to_be_enabled()
    assert chosen(page) == ["2"] * 4


def test_speech_must_be_played_and_a_key_answers_the_row_in_focus(page, packet):
    page.set_viewport_size({"width": 390, "height": 400})
    enter(page, packet, "Hasty")
    page.locator("[name=axis3]").first.focus()
    press(page, "2")
    assert page.locator("input:checked").get_attribute("name") == "axis3"
    expect(page.locator(".axis.current")).to_be_in_viewport()
    press(page, "1 1 1 Enter")
    expect(page.locator("#error")).to_contain_text("Listen first")
    rate(page, "", 1)


def test_a_rater_switches_the_language_and_keeps_the_choices(page, packet):
    enter(page, packet, "Two Tongues")
    press(page, "1 2")
    page.select_option("#language", "ko")
    expect(page.locator(".axis b")).to_have_text(["공감", "자연스러움", "맥락", "종합"])
    expect(page.locator("#translated")).to_contain_text("언어 모델이 작성")
    assert chosen(page) == ["1", "2"]


def test_a_save_whose_answer_is_lost_is_told_in_sight_and_can_be_tried_again(page, served):
    page.set_viewport_size({"width": 390, "height": 500})
    enter(page, served, "unlucky")
    page.route("**/vote", lambda route: (route.fetch(), route.abort()), times=1)
    hear_all(page)
    press(page, "1 1 1 1")
    page.click("#save")
    expect(page.locator("#error")).to_be_in_viewport()
    expect(page.locator("#error")).to_contain_text("try again")
    rate(page, "", 1)
    expect(page.locator("#error")).to_be_hidden()


def test_a_rater_resumes_on_a_new_server_and_text_mode_names_no_play_key(spoken, page, served):
    enter(page, served, "Script")
    rate(page, "1 1 1 1", 1)
    received = page.content() + page.request.get(f"{served}/open?rater=script").text()
    assert not [word for word in ('"good', '"weak', *SAID.values(), "degraded") if word in received]
    with listening(spoken) as url:
        enter(page, url, " script ")
        expect(page.locator("#progress")).to_have_text("1 of 8 rated.")
    with listening(spoken, "--modality", "text", "--pairs", 2, "--raters", 1) as url:
        enter(page, url, "script")
        expect(page.locator("#replies p")).to_have_count(2)
        assert "play" not in page.inner_text("#keys")


def test_a_packet_survives_a_closed_tab_and_its_file_is_imported(spoken, page, packet):
    enter(page, packet, "Far Away")
    rate(page, "1 1 1 1", 1)
    page.close()
    page = page.context.new_page()
    page.goto(packet)
    expect(page.locator("#progress")).to_have_text("1 of 8 rated.")
    for done in range(2, 9):
        rate(page, "2 2 2 3", done)
    with page.expect_download() as download:
        page.click("#download")
    assert json.loads(download.value.path().read_text()) == json.loads(page.input_value("#copy"))
    assert (
        "8 votes by far away; 8 new" in spoken.cli("import", "votes", download.value.path()).stdout
    )
    assert spoken.values("SELECT n_votes, n_checks FROM raters WHERE rater = 'far away'") == [
        (6, 2)
    ]
    assert page.title() == "Which reply is better?"


@pytest.mark.opt_in
def test_in_firefox(url, tmp_path):
    """Playwright drives only its own build, so Mozilla's driver does the same steps."""
    pytest.importorskip("marionette_driver")
    from marionette_driver.keys import Keys
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    options = {"headless": True, "port": free_port(), "gecko_log": str(tmp_path / "log")}
    fox = Marionette(bin=program, prefs=saving, **options)
    find, run = partial(fox.find_element, "css selector"), partial(fox.execute_script, sandbox=None)

    def keys(text):
        fox.actions.sequence("key", "keyboard").send_keys(text).perform()

    try:
        fox.start_session()
        fox.navigate(url)
        find("#rater").send_keys("fox" + Keys.RETURN)
        wait_for(lambda: run("return document.querySelector('audio')?.duration > 1"), 10)
        find(".player button").click()
        assert run(f"return {PLAYING}") == "10"
        keys("s")
        assert run(f"return {PLAYING}") == "01"
        find(".player input").click()
        assert (
            0.4
            < run("const a = document.querySelector('audio'); return a.currentTime / a.duration")
            < 0.6
        )
        find("[name=axis0][value='2']").click()
        run(PLAY_ALL)
        wait_for(lambda: run(f"return {ARE_HEARD}"), 10)
        keys("1311" + Keys.RETURN)
        wait_for(lambda: find("#progress").text == "1 of 8 rated.", 10)
        fox.refresh()
        wait_for(lambda: find("#name").text == "fox", 10)
        find("#back").click()
        checked = fox.find_elements("css selector", "input:checked")
        assert [each.get_property("value") for each in checked] == ["2", "1", "tie", "1"]
        if url.startswith("file:"):
            find("#download").click()
            wait_for(
                lambda: [f for f in tmp_path.glob("votes-*.json") if "fox" in f.read_text()], 10
            )
    finally:
        fox.cleanup()
