import unicodedata

import pytest

from emo_assets_tests.fakes.endpoint import GOOD

HEADER = "sample_id,first_model,second_model,verdict\n"


def test_repeats_in_a_file_count_and_importing_it_again_adds_nothing(lab, tmp_path):
    lab.settings = {"data_dir": "data"}
    file = tmp_path / "v.csv"
    file.write_text(HEADER + "1,a,b,1\n1,a,b,1\n1,b,a,1\n2,a,a,1\n")
    assert "4 were new" in lab.cli("import", "verdicts", file).stdout
    file.write_text(file.read_text().replace(",", ";"))
    assert "0 were new" in lab.cli("import", "verdicts", file).stdout
    sql = "SELECT n_verdicts, winrate, verdict_winrate FROM winrate_overall WHERE model = 'a'"
    assert lab.values(sql) == [(3, 0.5, pytest.approx(2 / 3))]
    assert lab.values("SELECT sample_id FROM verdicts WHERE control = 'self'") == ["2"]


def test_a_corrected_file_is_not_counted_beside_its_old_version(lab, tmp_path):
    file = tmp_path / "v.csv"
    file.write_text(HEADER + "1,a,b,1\n2,a,b,2\n")
    lab.cli("import", "verdicts", file)
    file.write_text(HEADER + "1,a,b,1\n2,a,b,1\n")
    refused = lab.cli("import", "verdicts", file)
    assert refused.exit_code == 2 and "--replace" in refused.stderr
    assert lab.values("SELECT verdict FROM verdicts") == ["1", "2"]
    lab.cli("import", "verdicts", file, "--replace")
    assert lab.values("SELECT verdict FROM verdicts") == ["1", "1"]
    file.write_text(HEADER + "3,a,b,tie\n")
    assert "1 were new" in lab.cli("import", "verdicts", file).stdout


def test_a_bad_row_imports_nothing(lab, tmp_path):
    (tmp_path / "v.csv").write_text(HEADER + "1,a,b,1\n2,a,b,left\n")
    assert lab.cli("import", "verdicts", tmp_path / "v.csv").exit_code == 2
    assert not lab.data.exists()


def test_an_imported_judge_is_not_pooled_with_a_configured_one(lab, tmp_path):
    lab.model("good")
    lab.judge("faithful")
    lab.run()
    (tmp_path / "v.csv").write_text(HEADER + "1,good,human,2\n")
    lab.cli("import", "verdicts", tmp_path / "v.csv", "--judge", "faithful")
    rows = lab.values(
        "SELECT judge, winrate FROM winrate_overall WHERE model = 'good' AND axis = 'overall'"
    )
    assert rows == [("faithful", 1), ("faithful (imported)", 0)]


@pytest.fixture
def replies(lab, tmp_path):
    lab.settings["tasks"] = ["classify", "respond"]
    for task in lab.settings["tasks"]:
        (tmp_path / task).mkdir()
    for sample in lab.pool:
        name = f"{sample['id']}-text-bare"
        label = unicodedata.normalize("NFD", f"\ufeff{sample['category']}\r\n")
        (tmp_path / "classify" / f"{name}.txt").write_text(label)
        (tmp_path / "respond" / f"{name}.txt").write_text(GOOD)
        (tmp_path / "respond" / f"{name}.wav").write_bytes(lab.endpoint.speak(GOOD, 1))
    (tmp_path / "respond" / ".DS_Store").write_bytes(b"\0")
    return tmp_path


def test_imported_replies_compete_as_a_model(lab, replies):
    lab.model("weak", speaks=True)
    lab.judge("faithful", modality="audio")
    assert "Imported 6 files" in lab.cli("import", "outputs", "retired", replies).stdout
    lab.run()
    assert lab.values("SELECT DISTINCT winrate FROM winrate_overall WHERE model = 'retired'") == [1]
    assert lab.values("SELECT accuracy FROM accuracy WHERE model = 'retired'") == [1]


def test_an_imported_reply_goes_stale_with_its_dialogue(lab, replies):
    lab.cli("import", "outputs", "retired", replies)
    lab.pool[0]["turns"][0] = "다른 이야기"
    assert lab.states("outputs") == [("failed", "not_imported")] * 2 + [("ok", None)] * 2


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("nobody-text-bare.txt", b"hi", "names no dialogue"),
        ("{id}-text-bare.wav", b"junk", "not a sound file"),
        ("{id}-text-bare.txt", "안녕".encode("cp949"), "not UTF-8"),
    ],
)
def test_one_bad_reply_imports_nothing(lab, replies, name, data, message):
    (replies / "respond" / name.format(id=lab.pool[1]["id"])).write_bytes(data)
    result = lab.cli("import", "outputs", "retired", replies)
    assert result.exit_code == 2 and message in result.stderr and not lab.data.exists()
