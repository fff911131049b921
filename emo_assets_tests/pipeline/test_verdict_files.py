import json

import pytest

from emo_assets.errors import InputError
from emo_assets.pipeline.judge.verdict_files import read_verdicts
from emo_assets_tests import cases

CLEAN = "sample_id,first_model,second_model,verdict\n1,a,b,1\n1,b,a,tie\n2,a,b,\n"


def read(tmp_path, text, name="v.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return list(read_verdicts(tmp_path / name, "j"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Results\n\n" + CLEAN.replace(",", ";"),
        "Sample ID, First Model, Second Model, Verdict\n"
        "1.0, a, b, 1.0\n\n1, b , a, Tie\n2,a,b,NA\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    clean = read(tmp_path, CLEAN)
    assert [row.verdict for row in clean] == ["1", "tie", None]
    assert read(tmp_path, text) == clean


def test_json_lines_read_like_csv(tmp_path):
    names = CLEAN.split()[0].split(",")
    rows = [(1, "a", "b", 1.0), ("1", "b", "a", "TIE"), (2, "a", "b", None)]
    text = "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows)
    assert read(tmp_path, text, "v.jsonl") == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3,a,b,A\n", "row 5: the verdict 'a' is unknown"),
        (CLEAN + "3,a,,1\n", "row 5: `second_model` is empty"),
        (CLEAN.replace("verdict", "p_first").replace("tie", "70"), "row 3: p_first is 70"),
        (CLEAN.replace("verdict", "winner"), "neither a `verdict` nor a `p_first`"),
        (CLEAN.replace("sample_id", "item"), "no header with `sample_id`"),
        (CLEAN.split()[0] + ",first_length\n1,a,b,1,1.200", "thousands or decimals"),
        (CLEAN.split()[0], "holds no verdict"),
    ],
)
def test_a_wrong_file_is_named_with_its_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_another_tools_columns_are_named_beside_the_missing_ones():
    with pytest.raises(
        InputError, match=r"`sample_id`, `first_model`, `second_model`.*question_id"
    ):
        list(read_verdicts(cases.FOLDER / "mtbench-shape.jsonl", "j"))


def test_one_rater_in_two_spellings_is_not_taken_for_two(lab):
    lab.settings = {"data_dir": "data"}
    file = lab.save().with_name("votes.csv")
    file.write_text("sample_id,first_model,second_model,verdict,rater\n1,a,b,1,Kim\n1,a,b,1,kim\n")
    assert "would be counted apart" in lab.cli("import", "verdicts", file).stderr
