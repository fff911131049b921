"""Whatever an endpoint sends back, it is kept, named, and never scored as something else."""

import struct
from collections import Counter

import numpy as np
import pytest
import soundfile

from emo_assets.pipeline.status import grant_retries
from emo_assets_tests.fakes.endpoint import Response, completion, error, noise, wav_of

SPEECH = wav_of(noise("speech", 0.5))


def retry_failed(lab):
    grid = lab.grid()
    grant_retries(grid, grid.survey())
    return lab.run()


@pytest.mark.parametrize(
    ("response", "state", "text"),
    [
        (completion(""), ("failed", "empty"), None),
        (completion(None, refusal="못 해요"), ("failed", "refused"), "못 해요"),
        (Response({"answer": "?"}), ("failed", "malformed"), '{"answer": "?"}'),
        (error(400, "too big"), ("failed", "rejected"), None),
        (completion("말"), ("no_audio", "no_audio"), "말"),
        (completion("말", wav_of(np.zeros(9000))), ("no_audio", "silent_audio"), "말"),
        (completion("말", SPEECH[:5000]), ("no_audio", "truncated_audio"), "말"),
        (completion("말", b"junk"), ("no_audio", "unreadable_audio"), "말"),
    ],
)
def test_an_unusable_reply_is_not_asked_again_until_the_user_says_so(lab, response, state, text):
    spoilt = lab.pool[0]["turns"][0]["text"]
    lab.endpoint.override = lambda call: response if spoilt in call.text else None
    lab.model("good", speaks=True)
    assert len(lab.run()) == 2
    assert lab.states("outputs") == [state, ("ok", None)]
    assert lab.results("outputs")[0].text == text
    assert state[1] in lab.cli("status").stdout.partition("Failures")[2]
    lab.endpoint.override = lambda call: None
    assert lab.run() == []
    assert len(retry_failed(lab)) == 1
    assert set(lab.states("outputs")) == {("ok", None)}


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
def test_a_streamed_wav_gets_a_true_header(lab, size):
    lie = struct.pack("<I", size)
    lab.endpoint.override = lambda call: completion(
        "말", SPEECH[:4] + lie + SPEECH[8:40] + lie + SPEECH[44:]
    )
    lab.model("good", speaks=True)
    lab.run()
    audio = lab.results("outputs")[0].audio
    assert audio.path.read_bytes() == SPEECH
    assert audio.seconds == soundfile.info(audio.path).duration == 0.5


def test_a_cut_connection_is_asked_again_and_its_half_is_not_kept(lab):
    cuts = [Response(completion("반쪽").body, cut_at=30)]
    lab.endpoint.override = lambda call: cuts.pop() if cuts else None
    lab.model("good", concurrency=1)
    assert len(lab.run()) == 3
    assert all(result.text.startswith("정말") for result in lab.results("outputs"))


def test_a_reply_cut_by_the_token_limit_is_marked(lab):
    lab.endpoint.override = lambda call: completion("그래서 내가", finish="length")
    lab.model("good")
    lab.run()
    assert lab.values("SELECT n_truncated FROM response_length WHERE model = 'good'") == [2]


def test_unparsed_is_wrong_and_a_failed_call_is_left_out(lab):
    lab.pool = [{"id": t, "category": "정", "turns": [t, "응"]} for t in ("맞다", "몰라", "오류")]
    replies = {
        "맞다": completion("정입니다"),
        "몰라": completion("감정이 복잡한데요"),
        "오류": error(400),
    }
    lab.endpoint.override = lambda call: next(r for word, r in replies.items() if word in call.text)
    lab.settings["tasks"] = ["classify"]
    lab.model("good")
    lab.run()
    assert lab.values("SELECT n, n_unparsed, accuracy FROM accuracy") == [(2, 1, 0.5)]


def test_accuracy_is_also_given_without_dialogues_that_hold_their_label(lab):
    turns = {"a": "그게 정이지", "b": "밥 먹었어", "c": "잘 잤어"}
    lab.pool = [{"id": k, "category": "정", "turns": [t, "응"]} for k, t in turns.items()]
    lab.endpoint.override = lambda call: completion("한" if "잘 잤어" in call.text else "정")
    lab.settings["tasks"] = ["classify"]
    lab.model("good")
    lab.run()
    assert lab.values("SELECT accuracy, n_clean, clean_accuracy FROM accuracy") == [
        (pytest.approx(2 / 3), 2, 0.5)
    ]


def test_a_malformed_verdict_gets_one_retry_and_is_never_a_tie(lab):
    def ramble_when_good_is_second(call):
        return completion("둘 다 좋네요") if "Reply 2:\n정말 마음" in call.text else None

    lab.endpoint.override = ramble_when_good_is_second
    lab.model("good")
    lab.judge("faithful")
    assert Counter(call.model for call in lab.run())["faithful"] == 2 + 2 * 2
    assert lab.run() == []
    failed = "SELECT DISTINCT cause, raw_reply, first_score FROM verdicts WHERE status = 'failed'"
    assert lab.values(failed) == [("malformed", "둘 다 좋네요", None)]
    rate = "SELECT DISTINCT winrate, n_verdicts FROM winrate_overall WHERE model = 'good'"
    assert lab.values(rate) == [(1, 2)]
    assert lab.values("SELECT DISTINCT n_errors FROM judge_consistency") == [2]


def test_a_reply_without_speech_reaches_the_reader_and_never_the_listener(lab):
    mute = lab.pool[0]["turns"][0]["text"]
    lab.endpoint.override = lambda c: (
        completion("글만") if c.model == "weak" and mute in c.text else None
    )
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", pairs=[["good", "weak"]])
    lab.judge("listener", model="faithful", modality="audio")
    assert Counter(len(call.sounds) for call in lab.run() if call.task == "judge") == {0: 4, 2: 2}
    rows = lab.values(
        "SELECT DISTINCT judge, n_units, n_missing, if_missing_lost, if_missing_won "
        "FROM winrate_overall WHERE model = 'good' ORDER BY judge"
    )
    assert rows == [("faithful", 2, 0, 1, 1), ("listener", 1, 1, 0.5, 1)]
