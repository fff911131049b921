from collections import Counter

import pytest

from emo_assets_tests.fakes.endpoint import Response, completion, error, noise, wav_of
from emo_assets_tests.koed import on_stand_ins
from emo_assets_tests.lab import bundled_dialogues


def tried(lab, *names, expect=0):
    lab.endpoint.take()
    result = lab.cli("try", *names)
    assert result.exit_code == expect, result.output
    return result.stdout, lab.endpoint.take()


def test_the_template_is_proved_by_calls_that_the_study_needs_anyway(lab, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    on_stand_ins(lab)
    before = {entry: row["calls"] for entry, row in lab.plan().items()}
    printed, calls = tried(lab)
    assert Counter(call.task for call in calls) == {
        "speak": 1,
        "respond": 1,
        # A request that holds media is made again without it.
        "classify": 3,
        "judge": 3,
    }
    saved = {entry: before[entry] - row["calls"] for entry, row in lab.plan().items()}
    assert (saved.pop("tts"), saved.pop("intelligibility")) == (1, 2)
    assert saved == {entry: 3 if entry.startswith("models.") else 1 for entry in saved}
    for words in (
        "ok: qwen, text in, speech out",
        "100 text in, 10 text out",
        "seconds",
        "Reply 1:",
    ):
        assert words in printed
    files = [line.split()[1] for line in printed.splitlines() if line.startswith("  listen")]
    assert len(files) == 3 and all((lab.folder / file).is_file() for file in files)
    printed, calls = tried(lab)
    assert calls == [] and "no call was made" in printed


def test_a_failure_shows_the_servers_words_and_is_asked_again_once_mended(lab):
    lab.model("good")
    lab.model("weak", daily_calls=2)
    lab.endpoint.override = lambda c: error(400, "no such knob") if c.model == "weak" else None
    printed, _ = tried(lab, expect=3)
    assert "FAILED: weak" in printed and "no such knob" in printed and "ok: good" in printed
    lab.endpoint.override = lambda call: None
    assert len(tried(lab, "weak")[1]) == 1
    assert [call.model for call in lab.run()] == ["good"]


def test_a_judge_alone_is_tried_without_paying_any_model(lab):
    lab.model("good")
    lab.judge("faithful")
    printed, [call] = tried(lab, "faithful")
    assert call.task == "judge" and "human against stranger" in printed
    assert "Did you mean 'faithful'" in lab.cli("try", "faithfull").stderr


def test_clips_over_a_limit_are_foreseen_from_the_first(lab):
    lab.pool = bundled_dialogues(12)
    lab.settings["variants"] = ["audio-neutral"]
    lab.hosted_voice()
    lab.endpoint.override = lambda c: (
        Response(wav_of(noise(c.text, len(c.text) * 0.35))) if c.task == "speak" else None
    )
    lab.settings["pause_seconds"] = 0.25
    lab.model("good", max_audio_seconds=20)
    printed, calls = tried(lab, "good")
    foreseen = int(printed.partition("hears 20 s, and about ")[2].split()[0])
    assert len(calls) < 6
    lab.run()
    too_long = lab.states("outputs").count(("failed", "too_long"))
    assert 0 < too_long < 12 and abs(foreseen - too_long) <= 2


@pytest.mark.parametrize(
    ("server", "code", "words"),
    [
        ("sound", 0, "the speech adds 50 prompt tokens"),
        ("strips", 3, "the speech adds no prompt tokens, and the reply is the same"),
        ("strips and samples", 0, "Answered, with a doubt above: good."),
        ("another model", 0, "good was asked for, and llama.gguf answered"),
    ],
)
def test_media_and_the_model_that_was_asked_for_are_proved_to_arrive(lab, server, code, words):
    lab.settings |= {"variants": ["audio-neutral"], "tasks": ["classify"]}
    lab.hosted_voice()
    lab.model("good")

    def answer(call):
        if call.task == "classify" and server != "sound":
            reply = completion(f"슬픔 {call.digest}" if "samples" in server else "슬픔").body
            usage = {"prompt_tokens": 100 + 50 * len(call.sounds) * ("strips" not in server)}
            name = "llama.gguf" if server == "another model" else "good-2026-01-01"
            return Response(reply | {"model": name, "usage": usage})

    lab.endpoint.override = answer
    printed, _ = tried(lab, "good", expect=code)
    assert words in printed and ("Proved: good" in printed) == (server == "sound")
