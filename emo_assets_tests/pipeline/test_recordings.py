import io

import pytest
import soundfile

from emo_assets import audio
from emo_assets.errors import InputError
from emo_assets.records import digest
from emo_assets.store.files import sha256_of
from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import RATE, noise


def record(lab, name, seconds=0.5):
    (path := lab.folder / name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, noise(name, seconds), RATE)
    return name


def seconds_of(sound):
    return soundfile.info(io.BytesIO(sound)).duration


@pytest.fixture
def recorded(lab):
    """Dialogue `whole` has every turn recorded, and `gap` lacks its first."""

    def turn(text, name):
        return {"text": text, "audio": record(lab, name)}

    turns = [turn("하나", "a.flac"), turn("둘", "소리/b.ogg"), turn("셋", "c.mp3")]
    lab.pool = [
        {"id": "whole", "category": "x", "turns": [*turns, turn("넷", "d.wav")]},
        {"id": "gap", "category": "y", "turns": [{"text": "다섯"}, turn("여섯", "e.wav")]},
    ]
    lab.settings |= {"categories": "pool", "variants": ["audio-recorded"]}
    lab.hosted_voice()
    lab.model("good", speaks=True)
    return lab


def test_only_recordings_are_heard_and_a_gap_is_never_filled(recorded):
    [call] = recorded.run()
    assert seconds_of(*call.sounds) == pytest.approx(3 * 0.5 + 2 * 0.5, abs=0.15)
    assert recorded.values("SELECT sample_id, cause FROM artifacts WHERE status <> 'ok'") == [
        ("gap", "no_recording")
    ]


def test_an_audio_judge_compares_a_model_with_the_recorded_last_turn(recorded):
    recorded.judge("longer", modality="audio", anchor="human")
    heard = [call for call in recorded.run() if call.task == "judge"]
    assert [0.5 in map(seconds_of, call.sounds) for call in heard] == [True, True]
    sql = "SELECT DISTINCT n_samples, winrate FROM winrate_overall WHERE model = 'human'"
    assert recorded.values(sql) == [(1, 1)]


def test_a_moved_or_touched_recording_costs_no_call(recorded):
    recorded.run()
    (recorded.folder / "a.flac").rename(recorded.folder / "moved.flac")
    recorded.pool[0]["turns"][0]["audio"] = "moved.flac"
    assert recorded.run() == []


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"RIFF", "Replace it")])
def test_a_bad_recording_is_one_message_with_its_row_before_any_call(recorded, content, cause):
    (file := recorded.folder / "e.wav").unlink()
    if content:
        file.write_bytes(content)
    with pytest.raises(InputError, match=rf"pool\.json, entry 2, turn 2: .*e\.wav.*{cause}"):
        recorded.run()
    assert recorded.endpoint.calls == []


def test_a_corpus_of_single_utterances_with_and_without_a_transcript(lab):
    record(lab, "clips/1.wav"), record(lab, "clips/2.flac")
    rows = "ID;Category;Audio;Text\r\n1;기쁨;clips\\1.wav;합격했어\r\n2;슬픔; clips/2.flac ;\r\n"
    (lab.folder / "corpus.csv").write_text(rows, encoding="utf-8-sig")
    lab.settings |= {"pool": "corpus.csv", "variants": ["text-bare", "audio-recorded"]}
    lab.model("weak")
    with pytest.raises(InputError, match=r'tasks = \["classify"\]'):
        lab.grid()
    lab.settings["tasks"] = ["classify"]
    assert all("한 사람의 말" in call.text for call in lab.run())
    assert lab.values("SELECT variant, n, accuracy FROM accuracy") == [
        ("audio-recorded", 2, 0.5),
        ("text-bare", 1, 0),
    ]


def test_a_pool_is_opened_and_planned_without_decoding_it(recorded, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(audio, "read_speech", lambda data: 1 / 0)
        assert recorded.plan()["models.good"]["calls"] == 1
        assert recorded.cli("status").exit_code == 0 and len(recorded.grid().clusters) == 2
    assert len(recorded.run()) == 1


def test_a_recording_that_was_sent_in_part_is_asked_again_only_when_the_study_says_so(lab):
    file = cases.FOLDER / "files" / "joined.mp3"
    lab.pool = [{"id": "x", "category": "정", "turns": ["응", "그래"], "audio": str(file)}]
    lab.settings |= {"tasks": ["classify"], "variants": ["audio-recorded"]}
    lab.model("good")
    store, part = lab.grid().store, audio.load_clip(file)
    as_released = store.put_media("audio", part.wav(), part.seconds)
    store.derive(digest("adopted", "audio", sha256_of(file)), as_released.copy)
    with pytest.raises(InputError, match="redo_misread = true"):
        lab.run()
    lab.settings["redo_misread"] = True
    [call] = lab.run()
    assert seconds_of(*call.sounds) == pytest.approx(7.1, abs=0.06)
