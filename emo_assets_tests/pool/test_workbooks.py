import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

from emo_assets.errors import InputError
from emo_assets.pool.formats import read_rows
from emo_assets_tests import cases

HEADER = [["id"], ["category"]]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (("id", "category", "text"), ("a", "정", "안녕"), (None, None, "응")):
        book.active.append(row)
    book.active["Z1048576"].font = Font(bold=True)
    book.save(tmp_path / "pool.xlsx")
    return tmp_path / "pool.xlsx"


def test_a_styled_cell_far_away_costs_nothing(workbook):
    assert [row.text("text") for row in read_rows(workbook, HEADER)] == ["안녕", "응"]


def test_a_cut_file_or_a_cut_sheet_gets_a_message(workbook, tmp_path):
    with zipfile.ZipFile(workbook) as whole, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -60 if "sheet1" in name else None])
    workbook.write_bytes(workbook.read_bytes()[:2000])
    for file in (workbook, tmp_path / "cut.xlsx"):
        with pytest.raises(InputError, match="not a whole xlsx"):
            list(read_rows(file, HEADER))


def test_a_windows_line_break_is_a_newline():
    texts = "".join(row.text("text") for row in read_rows(cases.FOLDER / "line-break.xlsx", HEADER))
    assert "\n" in texts and "_x000D_" not in texts and "\r" not in texts
