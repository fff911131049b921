import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from emo_assets.providers import decoding
from emo_assets.records import Raw
from emo_assets.store.store import Store
from emo_assets_tests.lab import bundled_dialogues
from emo_assets_tests.released import as_format_1


def test_a_record_torn_by_a_crash_costs_that_record_only(lab):
    lab.model("good", concurrency=1)
    lab.run()
    segment = max((lab.data / "store" / "journal").iterdir())
    segment.write_bytes(
        segment.read_bytes()[: segment.read_bytes().rindex(b'"type":"answer"') + 40]
    )
    assert len(lab.run()) == 1
    assert set(lab.states("outputs")) == {("ok", None)}


@pytest.mark.parametrize("body", ["그래 🙂".encode(), "그래".encode()[:-1], b"\xff\x00\\u"])
def test_a_reply_is_read_back_byte_for_byte_even_if_it_is_not_utf_8(lab, body):
    lab.model("good")
    lab.run()
    store = Store(lab.data)
    other = next(iter(store.answers.values()))
    about = {k: v for k, v in other.items() if k not in ("type", "format", "body")}
    store.add_answer(Raw("chat", body), **about | {"key": "new"})
    reopened = Store(lab.data)
    assert reopened.raw(reopened.answers["new", 0]).body == body
    assert reopened.damaged_records == []


def test_a_newer_format_is_refused_and_left_alone(lab):
    lab.model("good")
    lab.run()
    (lab.data / "store" / "FORMAT").write_text("4\n")
    before = sorted(lab.data.rglob("*"))
    result = lab.cli("run")
    assert result.exit_code == 2 and "Upgrade emo-assets" in result.stderr
    assert sorted(lab.data.rglob("*")) == before


def test_a_reply_is_stored_before_anything_parses_it(lab, monkeypatch):
    lab.model("good", concurrency=1)
    lab.pool = lab.pool[:1]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setitem(decoding._DECODERS, "chat", lambda body: 1 / 0)
        lab.run()
    assert lab.run() == [] and lab.states("outputs") == [("ok", None)]


def test_a_full_disk_stops_the_calls_and_loses_no_stored_answer(lab, monkeypatch):
    lab.pool = bundled_dialogues(20)
    lab.model("good", concurrency=2)
    sync = os.fsync

    def fills_up(descriptor):
        if len(lab.endpoint.calls) > 6:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fills_up)
        lab.run()
    spent, kept = len(lab.endpoint.calls), len(Store(lab.data).answers)
    assert 5 <= kept <= spent <= 8
    assert len(lab.run()) == 20 - kept


@pytest.mark.opt_in
@pytest.mark.parametrize("read_only", [True, False])
def test_a_client_holding_the_database_blocks_no_build(lab, read_only):
    lab.model("good")
    lab.publish()
    assert lab.values("SELECT count(*) FROM outputs WHERE status = 'pending'") == [2]
    code = f"import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only={read_only}); "
    code += (
        "db.execute('SELECT 1' if "
        + f"{read_only} else 'CREATE TABLE mine AS SELECT 1'); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, lab.data / "results.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        lab.run()
        lab.publish()
        assert lab.values("SELECT count(*) FROM outputs WHERE status = 'pending'") == [0]
        client.communicate(b"\n")
    assert lab.values("SELECT count(*) FROM outputs WHERE status = 'ok'") == [4]
    if not read_only:
        [kept] = lab.data.glob("results-edited-*.duckdb")
        with duckdb.connect(kept) as database:
            assert database.sql("FROM mine").fetchall() == [(1,)]


def test_what_a_user_wrote_into_the_database_is_set_aside(lab, capfd):
    lab.model("good")
    lab.publish()
    duckdb.connect(lab.data / "results.duckdb").close()
    lab.model("weak")
    lab.publish()
    assert [file.name for file in lab.data.glob("*.duckdb")] == ["results.duckdb"]
    with duckdb.connect(lab.data / "results.duckdb") as database:
        database.execute("CREATE TABLE mine AS SELECT 'my notes'")
    lab.run()
    lab.publish()
    [kept] = lab.data.glob("results-edited-*.duckdb")
    assert kept.name in capfd.readouterr().err
    with duckdb.connect(kept) as database:
        assert database.sql("FROM mine").fetchall() == [("my notes",)]


def test_a_store_of_format_1_opens_whole_and_needs_no_call(lab):
    """format_1/ is never regenerated: if this fails, users would pay for their studies again.

    Its replies, its imports and its one vote all come from the fakes.
    """
    shutil.copytree(Path(__file__).with_name("format_1"), lab.data / "store")
    stored_study(lab)
    assert lab.run() == []
    rates = "SELECT judge, model, winrate FROM winrate_overall WHERE axis = 'overall' AND "
    assert lab.values(rates + "opponent = 'weak'") == [
        ("faithful", "good", 1),
        ("imported", "other", 0),
        ("listener", "good", 1),
        ("people-text", "good", 0.5),
    ]
    assert lab.values("SELECT text FROM outputs WHERE model = 'retired'") == ["그래"]
    calls = {call["call_key"]: call for call in lab.table("FROM calls")}
    for key in lab.values("SELECT call_key FROM verdicts WHERE source = 'study' AND status = 'ok'"):
        assert calls[key]["prompt"] and calls[key]["raw_reply"]


def test_format_1_becomes_3_with_no_file_changed(lab):
    store = lab.data / "store"
    shutil.copytree(Path(__file__).with_name("format_1"), store)
    stored_study(lab)
    files = {path: path.read_bytes() for path in store.rglob("*.*") if path.is_file()}
    lab.settings["variants"].append("audio-neutral")
    assert {call.task for call in lab.run() if not call.sounds} == {"judge"}
    assert (store / "FORMAT").read_text() == "3\n" and list(store.rglob("*.flac"))
    assert {path: path.read_bytes() for path in files} == files


def test_what_an_earlier_release_adds_after_the_upgrade_is_taken_in_once(lab):
    lab.model("good", concurrency=1)
    lab.run()
    as_format_1(lab)
    file = max((lab.data / "store" / "journal").iterdir())
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(b'"type": "answer"')])
    assert len(lab.grid().store.answer_log) == 1
    file.write_bytes(whole)
    assert lab.run() == [] and len(lab.grid().store.answer_log) == 2


def stored_study(lab):
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    lab.settings |= {"variants": ["image-bare"], "match_loudness": False}
    lab.model("good", speaks=True, moved_from="planted")
    lab.model("weak", speaks=True, moved_from="planted")
    lab.judge("faithful", pairs=[["good", "weak"]], moved_from="planted")
    lab.judge("listener", model="faithful", modality="audio", moved_from="planted")
