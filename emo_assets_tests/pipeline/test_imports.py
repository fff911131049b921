import unicodedata

import pytest

from emo_assets.errors import InputError
from emo_assets.pipeline.judge.importing import Choices, import_verdicts
from emo_assets_tests.fakes.endpoint import GOOD, WEAK, completion, error
from emo_assets_tests.lab import Lab, bundled_dialogues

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


@pytest.fixture
def bring(lab, tmp_path):
    """Saves a verdict for each of samples 0, 1, 2… and imports it, without building tables."""

    def save_and_import(name, verdicts, **choices):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_text(HEADER + "".join(f"{n},a,b,{v}\n" for n, v in enumerate(verdicts)))
        done = import_verdicts(lab.study(), file, Choices(**choices))
        return done.n_added, " ".join(done.notes)

    return save_and_import


def test_rounds_of_judging_all_count_though_their_rows_are_equal(lab, bring):
    assert bring("run1.csv", "1111") == (4, "")
    added, note = bring("run2.csv", "1111")
    assert added == 4 and "counts as a repeat" in note
    assert bring("run3.csv", "1222") == (4, "")
    assert [bring(f"run{n}.csv", v)[0] for n, v in enumerate(("1111", "1111", "1222"), 1)] == [
        0
    ] * 3
    assert lab.values("SELECT n_verdicts, winrate FROM winrate_overall WHERE model = 'a'") == [
        (12, 0.75)
    ]


def test_a_renamed_or_grown_file_adds_nothing_twice_and_says_how_to_count_it(bring, tmp_path):
    bring("v.csv", "12")
    (tmp_path / "v.csv").unlink()
    added, note = bring("final.csv", "12")
    assert added == 0 and "--repeat" in note
    assert bring("final.csv", "121")[0] == bring("final2.csv", "1211")[0] == 1
    assert bring("first.csv", "1")[0] == 0
    with pytest.raises(InputError, match="differ from an earlier"):
        bring("final2.csv", "2211")
    assert bring("final2.csv", "1211", repeat=True)[0] == 4


def test_replace_takes_out_only_that_file(lab, bring):
    bring("gpt/verdicts.csv", "11", judge="gpt")
    bring("claude/verdicts.csv", "11", judge="claude")
    bring("claude/verdicts.csv", "22", judge="claude", replace=True)
    rates = "SELECT judge, n_verdicts, winrate FROM winrate_overall WHERE model = 'a'"
    assert lab.values(rates) == [("claude", 2, 0), ("gpt", 2, 1)]


def test_an_import_that_the_release_stored_is_known_by_its_name(lab, bring):
    bring("v.csv", "12")
    (lab.data / "store" / "imports" / "verdicts" / "sources.json").unlink()
    assert bring("v.csv", "121")[0] == 1
    assert bring("v.csv", "222", replace=True)[0] == 3
    assert lab.values("SELECT verdict FROM verdicts") == ["2"] * 3


@pytest.mark.parametrize("spelling", ["READER", "reader.", "ｒｅａｄｅｒ"])
def test_a_name_that_only_looks_different_gets_a_message(bring, spelling):
    bring("one.csv", "1", judge="reader")
    with pytest.raises(InputError, match=f"the judge '{spelling}' would be counted apart"):
        bring("two.csv", "2", judge=spelling)
    assert bring("two.csv", "2", judge=spelling, keep_names=True)[0] == 1


@pytest.mark.parametrize("style", ["csv", "json"])
@pytest.mark.opt_in
def test_an_export_of_verdicts_imports_to_the_same_tables(lab, tmp_path, style):
    lab.pool = bundled_dialogues(14)
    lab.pool[3]["id"] = "-3"
    first, second = (sample["turns"][0]["text"] for sample in lab.pool[:2])
    lab.endpoint.override = lambda call: (
        error(400)
        if first in call.text and call.model == "weak"
        else completion("=둘 다\n좋아요")
        if second in call.text and call.task == "judge"
        else None
    )
    lab.model("good")
    lab.model("weak")
    lab.judge("faithful", controls=True, control_share=1, daily_calls=160)
    lab.run()
    assert set(lab.values("SELECT DISTINCT status FROM verdicts")) == {"ok", "failed", "pending"}
    lab.publish()
    (file := tmp_path / f"export.{style}").write_text(
        lab.cli("query", "FROM verdicts", "--format", style).stdout
    )
    other = Lab(tmp_path / "other", lab.endpoint)
    other.settings = {"data_dir": "data"}
    assert other.cli("import", "verdicts", file).exit_code == 0
    for table in ("judge_consistency", "judge_controls", "judge_trust", "winrate_overall"):
        assert other.table(f"FROM {table}") == lab.table(f"FROM {table}")
    rows = "SELECT * EXCLUDE (source) FROM verdicts ORDER BY ALL"
    assert other.table(rows) == lab.table(rows)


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


def test_a_new_text_does_not_keep_the_old_speech(lab, replies):
    lab.cli("import", "outputs", "retired", replies)
    name = f"{lab.pool[0]['id']}-text-bare"
    (replies / "respond" / f"{name}.txt").write_text(WEAK)
    (replies / "respond" / f"{name}.wav").unlink()
    assert "old speech was dropped" in lab.cli("import", "outputs", "retired", replies).stdout
    changed, same = (result for result in lab.results("outputs") if result.task == "respond")
    assert (changed.text, changed.audio, bool(same.audio)) == (WEAK, None, True)
    assert "apart from 'retired'" in lab.cli("import", "outputs", "Retired", replies).stderr


def test_a_folder_is_read_in_any_case_and_a_reply_goes_stale_with_its_situation(lab, tmp_path):
    lab.pool = lab.pool[:1]
    lab.settings |= {"tasks": ["classify"], "variants": ["text-bare", "text-ctx"]}
    for folder in ("Classify", "responses"):
        (tmp_path / "in" / folder).mkdir(parents=True)
    for variant in lab.settings["variants"]:
        (tmp_path / "in" / "Classify" / f"{lab.pool[0]['id']}-{variant}.txt").write_text("정")
    assert "responses was skipped" in lab.cli("import", "outputs", "old", tmp_path / "in").stdout
    lab.pool[0]["situation"] = "다른 상황"
    assert lab.states("outputs") == [("ok", None), ("failed", "not_imported")]
