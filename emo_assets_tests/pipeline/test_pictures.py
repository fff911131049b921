import base64
import io
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, features

from emo_assets.pipeline.render import picture
from emo_assets_tests import cases
from emo_assets_tests.released import as_format_1

FILES = cases.FOLDER / "files"
DEJAVU = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
ARABIC = "سلام عليكم"


@pytest.fixture
def seeing(lab):
    lab.settings |= {"language": "en", "variants": ["image-bare"]}
    lab.model("good")
    return lab


def pictures_in(call):
    urls = [part["image_url"]["url"] for part in call.parts if "image_url" in part]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url[22:])))) for url in urls]


def test_a_long_dialogue_is_sent_as_pages_that_lose_and_cut_no_line(seeing):
    seeing.settings["pool"] = str(FILES / "tall.json")
    [call] = seeing.run()
    pages, whole = pictures_in(call), np.asarray(Image.open(seeing.results("artifacts")[0].path))
    assert len(pages) > 6 and all(len(page) <= picture.PAGE_HEIGHT for page in pages)
    inked = np.concatenate([page[(page < 255).any(axis=1)] for page in pages])
    assert np.array_equal(inked, whole[(whole < 255).any(axis=1)])
    assert all((page[: picture.MARGIN // 2 + 3] == 255).all() for page in pages)


def test_a_stored_answer_to_a_tall_picture_is_not_asked_again_unasked(seeing):
    seeing.settings |= {"pool": str(FILES / "tall.json"), "picture_pages": False}
    seeing.run()
    as_format_1(seeing)
    del seeing.settings["picture_pages"]
    stopped = seeing.cli("run")
    assert stopped.exit_code == 2 and "picture_pages = false" in stopped.stderr


def test_a_dialogue_of_too_many_pages_is_left_out(seeing):
    seeing.pool = [{"id": "x", "category": "joy", "turns": ["many words " * 8] * 200}]
    assert seeing.run() == [] and seeing.states("outputs") == [("failed", "no_stimulus")]
    assert "the limit is 10" in seeing.cli("plan").stderr


@pytest.mark.skipif(not features.check("raqm"), reason="Pillow finds no FriBiDi here")
def test_another_script_is_shaped_in_the_users_font_and_else_left_out(seeing):
    seeing.pool = [{"id": "x", "category": "joy", "turns": [f"{ARABIC} 한", "yes"]}]
    assert seeing.run() == [] and "Set `font`" in seeing.cli("plan").stderr
    seeing.settings["font"] = str(DEJAVU)
    [call] = seeing.run()
    [columns] = np.nonzero((pictures_in(call)[0] < 255).any(axis=0))
    assert columns.min() > picture.WIDTH / 2 and columns.max() <= picture.WIDTH - picture.MARGIN
    face = picture.typeface(DEJAVU)
    assert face.width(ARABIC) < 0.85 * sum(map(face.width, ARABIC)), "joined letters are narrower"


def test_without_a_shaper_such_a_script_is_left_out(seeing, monkeypatch):
    monkeypatch.setattr(features, "check", lambda name: False)
    monkeypatch.setattr(picture, "typeface", picture.typeface.__wrapped__)
    seeing.pool = [{"id": "x", "category": "joy", "turns": [ARABIC, "yes"]}]
    seeing.settings["font"] = str(DEJAVU)
    assert seeing.run() == [] and "FriBiDi" in seeing.cli("plan").stderr


@pytest.mark.parametrize(("font", "message"), [("no.ttf", "not exist"), ("pool.json", "no font")])
def test_a_wrong_font_is_refused(seeing, font, message):
    seeing.settings["font"] = font
    assert message in seeing.cli("plan").stderr
