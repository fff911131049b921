"""A damaged store is mended where it can be, is never sent to a model, and gives no traceback."""

import fcntl
import json
import os
import shutil
import time

import pytest

from emo_assets.errors import InputError
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.status import grant_retries, stop_notices
from emo_assets.pipeline.tally import Tally
from emo_assets.store.files import sweep
from emo_assets.store.journal import Journal
from emo_assets.store.store import Store
from emo_assets.study.load import load_study
from emo_assets_tests.fakes.endpoint import Response, b64, completion, event_stream
from emo_assets_tests.released import stored_study


def spoil_quietly(path):
    """As a disk does: neither its size nor its time changes."""
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(b""), spoil_quietly])
def test_a_damaged_picture_is_drawn_again_and_never_sent(lab, spoil):
    lab.pool = lab.pool[:1]
    lab.settings["variants"] = ["image-bare"]
    lab.run()
    picture = lab.results("artifacts")[0].content.path
    sound = picture.read_bytes()
    spoil(picture)
    lab.model("good")
    [call] = lab.run() + lab.run()
    assert call.parts[1]["image_url"]["url"].endswith(b64(sound))


def test_lost_speech_is_made_again_from_what_is_left_at_no_call(lab):
    lab.settings["variants"] = ["audio-neutral"]
    lab.model("good", speaks=True)
    lab.run()
    before = [result.facts for result in lab.results("outputs")]
    for clip in [*(lab.data / "store").rglob("*.wav"), *lab.data.rglob("*.flac")]:
        clip.unlink()
    assert lab.run() == []
    assert [result.facts for result in lab.results("outputs")] == before
    assert all(result.audio.path.exists() for result in lab.results("outputs"))
    assert lab.states("artifacts") == [("ok", None)] * 2

    for clip in lab.data.rglob("*.wav"):
        clip.unlink()
    assert lab.run() == [] and lab.states("artifacts") == [("failed", "damaged")] * 2
    grant_retries(lab.grid(), lab.grid().survey())
    assert lab.plan()["tts"]["calls"] > 0
    lab.run()
    assert set(lab.states("outputs")) == {("ok", None)}


def test_a_lost_raw_reply_is_listed_and_is_paid_again_only_when_asked(lab):
    lab.model("good", speaks=True)
    lab.run()
    store, lost = Store(lab.data), lab.results("outputs")[0]
    for blob in (store.blob_path(a["blob"]) for a in store.answers.values()):
        if lost.text in json.loads(blob.read_bytes())["choices"][0]["message"]["audio"].values():
            blob.unlink()
    lost.audio.path.unlink()
    assert lab.run() == [] and lab.states("outputs") == [("no_audio", "damaged"), ("ok", None)]
    assert "a respond reply is damaged or gone" in lab.cli("doctor").stdout
    grant_retries(lab.grid(), lab.grid().survey())
    assert len(lab.run()) == 1 and "damaged" not in lab.cli("doctor").stdout


def test_any_one_field_of_any_record_may_be_damaged(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은?", "응"]}]
    lab.settings["variants"] = ["image-bare"]
    lab.model("good", speaks=True, prices={"per_call": 1})
    lab.judge("faithful", controls=True, control_share=1, daily_calls=1)
    lab.run()
    journal, study = lab.data / "store" / "journal", lab.study()
    records = [
        json.loads(line) for file in journal.iterdir() for line in file.read_text().splitlines()
    ]
    # They go into a file of an earlier format, where no checksum would catch them first.
    shutil.rmtree(journal.with_name("extents"))
    records = [{k: v for k, v in record.items() if k != "crc"} for record in records]
    for index, record in enumerate(records):
        for name in record:
            for spoilt in ({k: v for k, v in record.items() if k != name}, record | {name: [7]}):
                for file in journal.iterdir():
                    file.unlink()
                lines = [*records[:index], spoilt, *records[index + 1 :]]
                (journal / "0.jsonl").write_text("".join(json.dumps(r) + "\n" for r in lines))
                grid = Grid(study, only_reads=True)
                stop_notices(grid, Tally.afresh(grid))
    (journal / "1.jsonl").write_text('{"type": "answer", "at": 1}\n[]\n')
    assert "damaged record(s) are skipped" in lab.cli("plan").stderr


def test_finders_files_are_skipped_and_an_empty_format_gets_a_message(lab):
    lab.model("good")
    lab.run()
    for name in ("journal/._1.jsonl", "imports/outputs/._m.json", "imports/verdicts/._v-1.jsonl"):
        (file := lab.data / "store" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"\0\5\26\7\xff\n")
    assert lab.values("SELECT count(*) FROM outputs") == [4] and lab.cli("plan").stderr == ""
    (lab.data / "store" / "FORMAT").write_text("")
    assert "FORMAT: damaged" in lab.cli("status").stderr


def test_an_error_after_a_change_does_not_exit_as_if_nothing_had_changed(lab, tmp_path):
    (tmp_path / "v.csv").write_text("sample_id,first_model,second_model,verdict\n1,a,b,1\n")
    (lab.data / "results.duckdb" / "in the way").mkdir(parents=True)
    assert lab.cli("import", "verdicts", tmp_path / "v.csv").exit_code == 3


def test_a_huge_reply_fails_alone(lab):
    huge = lab.pool[0]["turns"][0]["text"]
    lab.endpoint.override = lambda c: completion("a" * 18_000_000) if huge in c.text else None
    lab.model("good")
    lab.run()
    assert lab.values("SELECT cause FROM outputs WHERE model = 'good'") == ["too_large", None]


KEY = "sk/test+0123456789/abcdef"


def piece(text):
    return {"choices": [{"delta": {"content": text}}]}


@pytest.mark.parametrize(
    "echo",
    [
        Response(json.dumps(completion(f"a {KEY} b").body).replace("/", "\\/").encode()),
        Response(
            json.dumps(completion(f"a {KEY} b").body).replace("sk/", "\\u0073k\\u002F").encode()
        ),
        event_stream(piece(f"a {KEY[:5]}"), piece(KEY[5:9]), piece(f"{KEY[9:]} b")),
        completion([{"text": f"a {KEY[:9]}"}, {"text": f"{KEY[9:]} b"}]),
    ],
)
def test_an_echoed_key_reaches_neither_the_store_nor_the_judge(lab, monkeypatch, echo):
    monkeypatch.setenv("KEY", KEY)
    lab.endpoint.override = lambda call: echo if call.model == "good" else None
    lab.model("good", api_key_env="KEY")
    lab.judge("faithful")
    judged = [call.text for call in lab.run() if call.task == "judge"]
    assert len(judged) == 4 and all("a [key] b" in text for text in judged)
    files = [path for path in lab.data.rglob("*") if path.is_file()]
    assert not [path for path in files if b"/abcdef" in path.read_bytes()]


@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize("harm", ["one byte", "cut"])
def test_a_changed_or_cut_journal_is_named(lab, harm, is_upgraded):
    if is_upgraded:
        stored_study(lab).grid()
    else:
        lab.model("good")
        lab.judge("faithful", anchor="human")
        lab.run()
    assert "damaged" not in lab.cli("doctor").output
    files = (lab.data / "store" / "journal").glob("*-crc.jsonl")
    file = next(file for file in files if b"planted 1" in file.read_bytes())
    whole = file.read_bytes()
    half = whole[: whole.index(b"\n", len(whole) // 2) + 1]
    file.write_bytes(half if harm == "cut" else whole.replace(b"planted 1", b"planted 2", 1))
    for command in ("doctor", "plan"):
        assert file.name in lab.cli(command).output.replace("\n", "").replace(" ", "")


def test_a_slow_sync_does_not_shorten_what_a_journal_is_known_to_hold(tmp_path, monkeypatch):
    (journal := Journal(tmp_path / "journal")).open()

    def overtaken(_):
        monkeypatch.undo()
        journal.append({"n": 2}, durable=True)

    monkeypatch.setattr("os.fsync", overtaken)
    journal.append({"n": 1}, durable=True)
    [file] = journal.folder.iterdir()
    assert int((tmp_path / "extents" / file.name).read_bytes()) == file.stat().st_size


def test_a_changed_file_of_imported_verdicts_is_named(lab):
    lab.verdicts([{"sample_id": 1, "first_model": "a", "second_model": "b", "verdict": "1"}])
    [file] = (lab.data / "store" / "imports").rglob("*.jsonl")
    file.write_bytes(file.read_bytes().replace(b'"a"', b'"c"'))
    assert f"{file} has changed" in lab.cli("plan").stderr


def test_what_a_kill_left_is_swept_and_a_file_in_the_writing_is_not(tmp_path):
    left, held = tmp_path / ".left.tmp", tmp_path / ".held.tmp"
    left.touch()
    with held.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        sweep([tmp_path], before=time.time() + 1)
    assert list(tmp_path.iterdir()) == [held]


def test_brackets_nested_without_end_get_a_message(lab):
    lab.save().write_text("a = " + "[" * 5_000)
    with pytest.raises(InputError, match="nested too deeply"):
        load_study(lab.file)
