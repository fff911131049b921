import io
import re
import shutil
import subprocess
import sys
from collections import Counter

import espeakng_loader
import numpy as np
import pytest
import soundfile
from PIL import Image

from emo_assets.audio import load_clip
from emo_assets.pipeline.render import picture
from emo_assets.pipeline.render.folder import file_stems
from emo_assets.pool.dialogues import holds_own_label
from emo_assets.study.variants import DEFAULT_VARIANTS, PRESETS
from emo_assets_tests.fakes.endpoint import noise, wav_of
from emo_assets_tests.lab import bundled_dialogues

SUFFIXES = ["text.txt", "text-ctx.txt", "image.png", "image-ctx.png", "neutral.wav", "emotion.wav"]

FACE = picture.typeface()


def test_the_bundled_pool_has_the_shape_of_the_reference_study(lab):
    lab.pool = bundled_dialogues(1000)
    samples = lab.grid().dialogues.values()
    sizes = {"기쁨": 10, "슬픔": 10, "분노": 10, "중립": 10, "정": 8, "한": 8}
    assert Counter(sample.category for sample in samples) == sizes
    assert all(sample.turns[-1].speaker != sample.turns[0].speaker for sample in samples)
    assert not any(map(holds_own_label, samples))


@pytest.mark.opt_in
def test_56_dialogues_give_672_files_and_respond_never_holds_the_last_turn(lab):
    lab.pool = bundled_dialogues(56)
    variants = [*DEFAULT_VARIANTS, "text-ctx", "image-ctx"]
    lab.settings |= {"tasks": ["classify", "respond"], "variants": variants}
    lab.quick_voice()
    lab.run()
    folder = lab.data / "artifacts"
    tasks = ("classify", "respond")
    expected = {folder / t / f"{s['id']}-{x}" for t in tasks for s in lab.pool for x in SUFFIXES}
    assert set(folder.glob("*/*")) == expected and len(expected) == 672
    for sample in lab.grid().dialogues.values():
        whole, cut = ({x: folder / t / f"{sample.id}-{x}" for x in SUFFIXES} for t in tasks)
        assert sample.reply in whole["text.txt"].read_text()
        assert sample.reply not in cut["text.txt"].read_text() + cut["text-ctx.txt"].read_text()
        assert cut["text-ctx.txt"].read_text().startswith(f"[상황]\n{sample.situation}")
        assert cut["image.png"].read_bytes() == picture.draw(cut["text.txt"].read_text(), FACE)
        assert (
            soundfile.info(cut["neutral.wav"]).duration
            < soundfile.info(whole["neutral.wav"]).duration
        )
        if sample.category in ("슬픔", "한"):
            assert (
                soundfile.info(cut["emotion.wav"]).duration
                > soundfile.info(cut["neutral.wav"]).duration
            )


def test_only_the_variants_of_the_study_are_rendered(lab):
    lab.pool = bundled_dialogues(1)
    lab.settings["variants"] = ["text-ctx", "image-bare"]
    lab.run()
    names = {path.name.removeprefix(lab.pool[0]["id"]) for path in lab.data.glob("artifacts/*/*")}
    assert names == {"-text-ctx.txt", "-image.png"}


def test_no_prompt_holds_the_answer(lab):
    lab.settings |= {
        "tasks": ["classify", "respond"],
        "variants": [name for name in PRESETS if name != "audio-recorded"],
    }
    lab.model("good")
    calls = lab.run()
    for call in calls:
        assert not any(sample["id"] in call.text for sample in lab.pool)
        without_menu = call.text.replace("기쁨, 슬픔, 분노, 중립, 정, 한", "")
        assert not any(sample["category"] in without_menu for sample in lab.pool)
        if call.task == "respond":
            assert not any(s.reply in call.text for s in lab.grid().dialogues.values())
    assert len(calls) == 2 * 2 * 6


def test_speech_has_a_voice_per_speaker_a_tone_and_pauses(lab):
    lab.pool = [{"id": "x", "category": "분노", "turns": ["하나", "둘", "셋", "넷"]}]
    lab.settings["variants"] = ["audio-neutral", "audio-emotion"]
    lab.hosted_voice()
    spoken = {(c.text, c.body["voice"], "anger" in c.body["instructions"]) for c in lab.run()}
    voices = {"하나": "coral", "둘": "ash", "셋": "coral"}
    assert spoken == {(text, voice, angry) for text, voice in voices.items() for angry in (0, 1)}
    samples, rate = soundfile.read(lab.data / "artifacts" / "respond" / "x-neutral.wav")
    assert np.count_nonzero(samples == 0) / rate == pytest.approx(2 * 0.5, abs=0.02)


@pytest.mark.parametrize(
    "text", ["가" * 500, "아주 긴 문장 " * 200, "W" * 300 + "\n\n" + "뷁 " * 90]
)
def test_a_picture_is_never_clipped(text):
    ink = np.array(Image.open(io.BytesIO(picture.draw(text, FACE)))) < 255
    edge = picture.MARGIN // 2
    assert ink.sum() == ink[edge:-edge, edge:-edge].sum() > 0
    lines = [line for paragraph in text.splitlines() for line in picture.wrap(paragraph, FACE)]
    assert "".join("".join(lines).split()) == "".join(text.split())


def test_a_character_that_the_font_lacks_is_reported(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["ㅋㅋ 情 😀", "응"]}]
    lab.settings["variants"] = ["image-bare"]
    lab.run()
    assert lab.values("SELECT DISTINCT missing_glyphs FROM artifacts") == ["😀"]


def test_ids_become_distinct_names_that_windows_accepts():
    ids = ["hit:1_conv:2", "hit_1_conv_2", "hit/1_conv/2", "A", "a", "x" * 100, "x" * 101, "a."]
    stems = file_stems(ids)
    assert len({stem.casefold() for stem in stems.values()}) == len(ids)
    assert not any(re.search(r'[<>:"/\\|?*.]', stem) for stem in stems.values())


def test_a_users_own_files_are_adopted_and_never_overwritten(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["안녕", "응"]}]
    lab.settings["variants"] = ["text-bare", "image-bare", "audio-neutral"]
    lab.hosted_voice()
    lab.model("good")
    own = {
        "text.txt": "내 글".encode(),
        "image.png": picture.draw("내 그림", FACE),
        "neutral.wav": wav_of(noise("mine")),
    }
    folder = lab.data / "artifacts" / "respond"
    folder.mkdir(parents=True)
    for suffix, data in own.items():
        (folder / f"x-{suffix}").write_bytes(data)
    calls = lab.run()
    assert [call.model for call in calls] == ["good"] * 3
    assert any("내 글" in call.text for call in calls)
    assert [sound for call in calls for sound in call.sounds] == [own["neutral.wav"]]
    lab.pool[0]["turns"][0] = "잘 가"
    assert lab.run() == []
    assert {suffix: (folder / f"x-{suffix}").read_bytes() for suffix in own} == own


def test_an_unusable_file_of_the_user_fails_its_cell_and_is_kept(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.model("good")
    file = lab.data / "artifacts" / "respond" / f"{lab.pool[0]['id']}-neutral.wav"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"not sound")
    assert len(lab.run()) == 1
    assert lab.states("outputs") == [("failed", "no_stimulus"), ("ok", None)]
    assert file.read_bytes() == b"not sound"


def test_our_own_file_is_never_adopted_after_the_store_is_restored(lab, tmp_path):
    lab.pool = [{"id": "x", "category": "정", "turns": ["첫째", "응"]}]
    lab.model("good")
    lab.run()
    shutil.copytree(lab.data / "store", tmp_path / "backup")
    lab.pool[0]["turns"][0] = "둘째"
    lab.run()
    shutil.rmtree(lab.data / "store")
    shutil.copytree(tmp_path / "backup", lab.data / "store")
    file = lab.data / "artifacts" / "respond" / "x-text.txt"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes() + b"\r\n")
    lab.pool[0]["turns"][0] = "셋째"
    [call] = lab.run()
    assert "셋째" in call.text and "Adopted" not in lab.cli("plan").stderr
    file.write_text("내 글")
    assert "Adopted 1 file(s)" in lab.cli("plan").stderr


def test_no_file_name_depends_on_the_order_of_the_pool():
    stems = file_stems(["a", "A"])
    assert stems == file_stems(["A", "a"]) and stems["A"] == "A"
    assert file_stems(["a"], {f"{stems['a']}-text.txt"}) == {"a": stems["a"]}
    assert file_stems(["A", "a"], {"a-image.png"})["a"] == "a"


def test_espeak_speaks_from_under_a_long_path(tmp_path):
    (deep := tmp_path / ("long" * 60)).mkdir()
    (deep / "espeak-ng-data").symlink_to(espeakng_loader.get_data_path())
    code = f"""
import espeakng_loader
espeakng_loader.get_data_path = lambda: {str(deep / "espeak-ng-data")!r}
from emo_assets.providers.espeak import EspeakVoice
from emo_assets.records import Request
options = dict(voice="ko+f3", rate=1, pitch=1)
print(len(EspeakVoice(140).answer(Request("speak", ("안녕",), True, options)).body))
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) > 10_000


def test_a_dialogues_speech_is_kept_once_and_an_edit_of_it_leaves_the_store_alone(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice()
    lab.model("good")
    lab.run()

    def blobs():
        return {file: file.read_bytes() for file in (lab.data / "store" / "blobs").rglob("*.wav")}

    before, file = blobs(), next((lab.data / "artifacts" / "respond").glob("*.wav"))
    assert (rendered := file.read_bytes()) not in before.values()
    with file.open("r+b") as edited:
        edited.seek(1000)
        edited.write(b"\x7f" * 1000)
    assert len(lab.run()) == 1 and blobs().items() >= before.items()
    file.unlink()
    assert lab.run() == [] and file.read_bytes() == rendered


def test_a_local_voice_is_stored_as_flac_and_models_and_tables_still_get_wavs(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings["variants"] = ["audio-neutral"]
    lab.run()
    [turn] = (lab.data / "store" / "blobs").glob("*/*")
    dialogue = (lab.data / "artifacts" / "respond" / "x-neutral.wav").read_bytes()
    assert turn.suffix == ".flac" and load_clip(turn).wav() == dialogue
    assert turn.stat().st_size < 0.75 * len(dialogue)

    lab.model("good", speaks=True, voice="espeak")
    lab.model("weak", speaks=True)
    lab.judge("listener", model="faithful", modality="audio", common_voice=True)
    heard = [sound for call in lab.run() for sound in call.sounds]
    assert len(heard) == 2 + 2 * 4 and all(sound.startswith(b"RIFF") for sound in heard)
    assert lab.values("SELECT DISTINCT right(audio_path, 4) FROM outputs WHERE model = 'good'") == [
        ".wav"
    ]


def test_a_file_that_is_edited_during_a_run_is_not_sent_as_the_rendered_one(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice()
    lab.model("good", concurrency=1)

    def edit_them_all(call):
        for file in (lab.data / "artifacts" / "respond").glob("*.wav") if call.sounds else []:
            file.write_bytes(wav_of(noise(file.name)))

    lab.endpoint.override = edit_them_all
    assert sum(call.model == "good" for call in lab.run()) == 1
