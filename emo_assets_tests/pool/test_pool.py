import csv
import io
import json
import time
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from emo_assets.errors import InputError
from emo_assets.pool.layout import pool_rows
from emo_assets.pool.reading import dialogues_from
from emo_assets.pool.rows import clean
from emo_assets.pool.writing import pool_json
from emo_assets.records import Dialogue, Turn
from emo_assets.study.pool_layout import Layout
from emo_assets_tests.lab import CATEGORIES

SAMPLES = [
    Dialogue("7", "정", "이웃", (Turn("A", "김치, 또 주셨어"), Turn("B", '"고맙다"고 해'))),
    Dialogue("8", "한", "고향", (Turn("A", "못 가 봤지"), Turn("B", "그러셨군요"))),
]
AS_JSON = pool_json(SAMPLES, Path())
TABLE = [["id", "category", "situation", "speaker", "text"]] + [
    [s.id, s.category, s.situation, turn.speaker, turn.text] for s in SAMPLES for turn in s.turns
]


def as_csv(rows, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | options).writerows(rows)
    return buffer.getvalue()


def read(file, encoding=None):
    rows = pool_rows(file, Layout({}), encoding)
    return dialogues_from(file, rows, CATEGORIES, Layout({}), 2, needs_text=True)


SAVED = {
    "clean.csv": as_csv(TABLE),
    "bom.csv": "\ufeff" + as_csv(TABLE),
    "crlf.csv": as_csv(TABLE, lineterminator="\r\n"),
    "semicolons.csv": as_csv(TABLE, delimiter=";"),
    "tabs.tsv": as_csv(TABLE, delimiter="\t"),
    "blank-rows.csv": as_csv([TABLE[0], [], *TABLE[1:3], [""] * 5, *TABLE[3:], []]),
    "title.csv": as_csv([["대화 목록, 2026"], [], *TABLE]),
    "header-case.csv": as_csv([[name.upper() for name in TABLE[0]], *TABLE[1:]]),
    "spaces.csv": as_csv([[f" {cell} " for cell in row] for row in TABLE]),
    "float-ids.csv": as_csv([TABLE[0], *([f"{row[0]}.0", *row[1:]] for row in TABLE[1:])]),
    "macos.csv": unicodedata.normalize("NFD", as_csv(TABLE)),
    "merged.csv": as_csv([*TABLE[:2], ["", "", "", *TABLE[2][3:]], *TABLE[3:]]),
    "clean.json": AS_JSON,
    "macos.json": "\ufeff" + unicodedata.normalize("NFD", AS_JSON),
    "bare-turns.jsonl": "\r\n\r\n".join(
        json.dumps(s | {"id": int(s["id"]), "turns": [t["text"] for t in s["turns"]]})
        for s in json.loads(AS_JSON)
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name].encode())
    assert read(tmp_path / name) == SAMPLES


def test_a_workbook_with_a_title_and_numeric_ids(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["대화"], [], TABLE[0], *([int(row[0]), *row[1:]] for row in TABLE[1:])]:
        workbook.active.append(row)
    workbook.create_sheet("notes", 0).append(["nothing here"])
    workbook.save(tmp_path / "pool.xlsx")
    assert read(tmp_path / "pool.xlsx") == SAMPLES


def test_cp949_is_read_when_named_and_explained_when_not(tmp_path):
    file = tmp_path / "excel.csv"
    file.write_bytes(as_csv(TABLE).encode("cp949"))
    assert read(file, "cp949") == SAMPLES
    with pytest.raises(InputError, match="--encoding cp949"):
        read(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "7"}, "entry 2: the id '7' is also at entry 1"),
        ({"category": "슬품"}, "entry 2: the category '슬품' is unknown"),
        ({"turns": ["혼자"]}, r"entry 2: .* 1 turn\(s\). Give it 2"),
        ({"turns": ["네"] * 201}, "201 turn"),
        ({"turns": ["네" * 20_000, "네"]}, "over 20000 characters"),
        ({"turns": ["네", " "]}, "entry 2, turn 2: `text` is empty"),
        ({"id": "../up"}, r"entry 2: .*without '\.\./'"),
        ({"situation": ["a"]}, "`situation` must be text"),
    ],
)
def test_a_wrong_dialogue_is_named_with_its_fix(tmp_path, change, message):
    first, second = json.loads(AS_JSON)
    (tmp_path / "p.json").write_text(json.dumps([first, second | change]))
    with pytest.raises(InputError, match=rf"p\.json, .*{message}"):
        read(tmp_path / "p.json")


def test_a_misspelt_column_is_not_dropped_silently(tmp_path):
    (tmp_path / "p.csv").write_text(as_csv(TABLE).replace("situation", "situaton"))
    with pytest.raises(InputError, match="Did you mean `situation`"):
        read(tmp_path / "p.csv")


def test_a_huge_file_is_refused_without_being_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(50 * 10**9)
    started = time.monotonic()
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        read(tmp_path / "huge.csv")
    assert time.monotonic() - started < 5


@given(
    st.lists(st.text('가ㅋa1 ,;"\n\t|=').filter(str.strip), min_size=2, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv(tmp_path_factory, texts, delimiter):
    # A cell whose further lines look like rows is refused, as a stray quote makes one too.
    assume(not any("\n" in text and text.count(delimiter) > 1 for text in texts))
    file = tmp_path_factory.mktemp("pool") / "p.csv"
    file.write_text(
        as_csv([("id", "category", "text"), *(["x", "정", t] for t in texts)], delimiter=delimiter)
    )
    assert [turn.text for turn in read(file)[0].turns] == list(map(clean, texts))


@given(
    st.binary() | st.text('id,category,text\n"[]{}:정').map(str.encode),
    st.sampled_from(["csv", "json", "jsonl", "xlsx"]),
)
def test_any_bytes_give_dialogues_or_a_message_that_names_the_file(tmp_path_factory, data, suffix):
    file = tmp_path_factory.mktemp("pool") / f"p.{suffix}"
    file.write_bytes(data)
    try:
        assert read(file)
    except InputError as error:
        assert str(error).startswith(str(file))
