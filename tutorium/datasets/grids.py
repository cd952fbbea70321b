"""Delimited text and workbooks as rows of cells, each the text that was typed."""

import csv
import datetime
import io
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from tutorium.errors import TutoriumError
from tutorium.files import StrPath, existing

UNDELIMITED = "\x1f"  # stands in for the delimiter of a table of one column, whose commas are text
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_QUOTED = re.compile(r' *"[^"]*"')

csv.field_size_limit(2**30)


class DateCell(str):
    """A cell that the spreadsheet stored as a date. What was typed, perhaps "1/2", is not in the file."""


class Prose(list[str]):
    """Cells of a line with a space after a separator, as in a sentence, where it is not so with them all."""


def is_workbook(path: StrPath) -> bool:
    with existing(path).open("rb") as file:
        return file.read(4) in WORKBOOK_SIGNATURES


def split_lines(
    text: str, where: str, delimiter: str, quoted: bool = True
) -> Iterator[tuple[int, list[str]]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    rows, number, raw = [], 1, lines.getvalue().split("\n")
    try:
        for cells in reader:
            prose = _reads_as_prose(" ".join(raw[number - 1 : reader.line_num]), delimiter)
            rows.append((number, (Prose if prose else list)(map(str.strip, cells))))
            number = reader.line_num + 1
    except csv.Error:
        if quoted and delimiter in ("\t", UNDELIMITED):  # such files often have no quoting at all
            return split_lines(text, where, delimiter, quoted=False)
        raise TutoriumError(
            f"{where}, row {number}: a double quote is not closed, or text follows it. "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None
    spanning = quoted and delimiter == "\t" and number - 1 > len(rows)
    if spanning and len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1:
        return split_lines(
            text, where, delimiter, quoted=False
        )  # each line is a whole row, with speech marks
    return iter(rows)


def _reads_as_prose(line: str, delimiter: str) -> bool:
    if delimiter not in ",;" or f"{delimiter} " not in line:
        return False
    spaced = [cell.startswith(" ") for cell in _QUOTED.sub("cell", line).split(delimiter)[1:] if cell.strip()]
    return spaced == [True] or (False, True) in pairwise(spaced)


def read_sheets(path: StrPath) -> dict[str, list[list[str]]]:
    try:
        with Path(path).open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        return {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=True)) for name in book.sheet_names
        }
    except CalamineError as error:
        raise TutoriumError(
            f"{path} cannot be read as a workbook ({error}). Save it as .xlsx without a password, or as text."
        ) from None


def _grid(sheet: Any) -> list[list[str]]:
    grid = [
        [cell.strip() if type(cell) is str else _as_text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # one speaker beside several rows
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]
    return grid


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(cell, datetime.date):
        return DateCell(cell)
    return str(cell)
