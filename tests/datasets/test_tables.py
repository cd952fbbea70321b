import datetime

import openpyxl
import pytest

from tutorium.datasets.grids import DateCell
from tutorium.datasets.tables import read_tables
from tutorium.errors import TutoriumError

HEADERS = {"speaker": ["speaker", "name"], "text": ["text", "message"]}
CLEAN = [("Zoë", "None"), ("Bo", "007"), ("NA", "1/2, or; more")]


def read(path):
    [table] = read_tables(path, HEADERS, ["speaker", "text"])
    return table, [(table.get(row, "speaker"), table.get(row, "text")) for row in table.rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'speaker,text\nZoë,None\nBo,007\nNA,"1/2, or; more"\n',
        'sep=;\r\nName;MESSAGE\r\nZoë;None\r\nBo;007\r\nNA;"1/2, or; more"',
        "Text \t Speaker:\rNone\tZoë\r007\tBo\r1/2, or; more\tNA\r",
        'Week 3, text\n\nspeaker, text,,\nZoë, None\n,,\nspeaker,text,,\nBo, 007,,,\nNA, "1/2, or; more"\n\n',
    ],
)
def test_files_as_people_save_them_give_the_cells_as_typed(tmp_path, text, encoding):
    (path := tmp_path / "chat.csv").write_bytes(text.encode(encoding))
    assert read(path)[1] == CLEAN


def test_every_row_is_read_or_counted(tmp_path):
    (path := tmp_path / "chat.csv").write_text('Title\n\nspeaker,text\nA,"x\ny"\n,\nspeaker,text\nB,z\n')
    table, _ = read(path)
    assert [row.number for row in table.rows] == [4, 8]
    assert table.skipped == {"above the header": 1, "empty": 2, "a repeated header": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker,text\nA,x\nB,well, no\n", "row 3: it has 3 cells"),
        ('speaker,text\nA,"open\nB,x\n', "row 2: a double quote is not closed"),
        ("speaker,text,mood\nA,x\nB,well, no\n", "row 3: a separator here may be part of a sentence"),
        ("text,speaker\nIs tea good?\nTea, or coffee?\n", "row 3: a separator here may be part"),
        ("speaker,text,text\nA,x,y\n", "row 1: two columns are named 'text'"),
    ],
)
def test_an_ambiguous_file_is_refused_by_row(tmp_path, text, message):
    (path := tmp_path / "chat.csv").write_text(text)
    with pytest.raises(TutoriumError, match=f"chat.csv, {message}"):
        read(path)


@pytest.mark.parametrize(
    "rows", ["A,x,calm\nB,well, no\nTotal,12", "A,x\nB, well, no", 'A,"x, y"\nB,well,no']
)
def test_a_space_after_a_separator_is_otherwise_harmless(tmp_path, rows):
    (path := tmp_path / "chat.csv").write_text(f"speaker,text,mood\n{rows}\n")
    assert read(path)[0].rows[1].cells == {"speaker": "B", "text": "well", "mood": "no"}


@pytest.mark.parametrize("footer", ["Total,12", "```"])
def test_a_footer_is_counted_and_is_no_row(tmp_path, footer):
    (path := tmp_path / "chat.csv").write_text(f"speaker,text\nA,12\n{footer}\n")
    table, cells = read(path)
    assert (cells, table.skipped) == ([("A", "12")], {"a footer": 1})


def test_a_tab_separated_file_needs_no_quoting(tmp_path):
    (path := tmp_path / "chat.tsv").write_text('speaker\ttext\nA\t"Why" is the word\nB\tyes\n')
    assert read(path)[1] == [("A", '"Why" is the word'), ("B", "yes")]


def test_a_workbook_gives_text_and_fills_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Lesson"],
        ["Speaker", "Text"],
        ["A", 12],
        [None, 0.1 + 0.2],
        ["B", True],
        ["B", datetime.date(2020, 1, 2)],
    ]:
        book.active.append(row)
    book.active.merge_cells("A3:A4")
    book.save(path := tmp_path / "named-wrongly.csv")
    _, cells = read(path)
    assert cells == [("A", "12"), ("A", "0.3"), ("B", "TRUE"), ("B", "2020-01-02")]
    assert isinstance(cells[-1][1], DateCell)


def test_a_broken_workbook_is_named(tmp_path):
    (path := tmp_path / "chat.xlsx").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(TutoriumError, match=r"chat\.xlsx cannot be read as a workbook"):
        read(path)
