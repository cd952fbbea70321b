"""Writing the message-per-row sheet as CSV or as a workbook."""

import csv
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from xlsxwriter import Workbook

from tutorium.codebook import Codebook
from tutorium.datasets.sheet import CODEBOOK_SHEET, RECORD, as_text, sheet_header, sheet_rows, shown
from tutorium.errors import TutoriumError
from tutorium.room import Room

Rows = list[dict[str, str]]  # those of one room

MAX_ROWS = 1_048_576  # on a worksheet
WIDTHS = {"n": 5, "speaker": 14, "text": 70, "why": 40, "feedback": 50, "labelled by": 16, "topic": 30}
WRAPPED = ("text", "why", "feedback")


def write_csv(rooms: Iterable[Room], path: Path) -> int:
    """Returns the number of rows. The byte-order mark tells Excel that the file is UTF-8."""
    count = 0
    with _sheet(rooms) as (header, by_room), path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for rows in by_room:
            writer.writerows([as_text(row[name]) if name in row else "" for name in header] for row in rows)
            count += len(rows)
    return count


def write_workbook(rooms: Iterable[Room], path: Path, codebook: Codebook) -> int:
    """Returns the number of rows. Every cell is text, so nothing in it is run or retyped."""
    count = 0
    with _sheet(rooms) as (header, by_room), TemporaryDirectory() as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        place = {name: column for column, name in enumerate(header)}
        sheet, line = _message_sheet(book, header, codebook), 1
        for rows in by_room:
            if line + len(rows) > MAX_ROWS:
                sheet, line = _message_sheet(book, header, codebook), 1
            for row in rows:
                for name, cell in row.items():
                    _write(sheet, line, place[name], cell)
                line += 1
            count += len(rows)
        _codebook_sheet(book, codebook)
        book.close()
    return count


@contextmanager
def _sheet(rooms: Iterable[Room]) -> Iterator[tuple[list[str], Iterator[Rows]]]:
    """The header and each room's rows, which wait on disk until the last room has shown its columns."""
    names, ids = {RECORD}, set()
    with TemporaryFile() as waiting:
        for room in rooms:
            if shown(room.id) in ids:
                raise TutoriumError(
                    f"Two rooms have the id '{room.id}', and a sheet tells rooms apart by id. Export their "
                    "files one at a time, or join them with `tutorium import`, which makes ids distinct."
                )
            ids.add(shown(room.id))
            rows = list(sheet_rows(room))
            names.update(*rows)
            pickle.dump(rows, waiting)
        waiting.seek(0)
        yield sheet_header(names), (pickle.load(waiting) for _ in ids)


def _write(sheet: Any, line: int, column: int, cell: str) -> None:
    if cell:  # XlsxWriter takes a string from <r> to </r> for its own markup. A space is trimmed on import.
        sheet.write_string(line, column, f"{cell} " if cell.endswith("</r>") else cell)


def _message_sheet(book: Any, header: list[str], codebook: Codebook) -> Any:
    number = len(book.worksheets()) + 1
    sheet = book.add_worksheet("Messages" if number == 1 else f"Messages {number}")
    plain, wrapped = (book.add_format({"num_format": "@", "valign": "top", "text_wrap": w}) for w in (0, 1))
    for column, name in enumerate(header):
        style = wrapped if name in WRAPPED else plain
        sheet.set_column(column, column, WIDTHS.get(name, 11), style, {"hidden": name.startswith(RECORD)})
    sheet.write_row(0, 0, header, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, header.index("speaker") + 1)
    sheet.autofilter(0, 0, MAX_ROWS - 1, len(header) - 1)
    menus: dict[str, Iterable[object]] = {
        "stage": codebook.stage,
        "issue": codebook.issue,
        "intervene": ("yes", "no"),
        "trigger": codebook.trigger,
    }
    for name, options in menus.items():
        source, column = list(map(str, options)), header.index(name)
        if len(",".join(source)) <= 255:  # Excel's limit for a menu
            menu = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(1, column, MAX_ROWS - 1, column, menu)
    return sheet


def _codebook_sheet(book: Any, codebook: Codebook) -> None:
    sheet = book.add_worksheet(CODEBOOK_SHEET)
    for column, width in enumerate((10, 12, 28, 90)):
        sheet.set_column(column, column, width)
    rows = []
    for stage in codebook.stages:
        rows.append(("stage", str(stage.id), stage.name, stage.meaning))
        rows += [("issue", issue.id, issue.name, issue.shows) for issue in stage.issues]
    for kind, codes in (("trigger", codebook.trigger), ("code", codebook.code)):
        rows += [(kind, code.id, "", code.meaning) for code in codes.values()]
    for line, row in enumerate(rows):
        for column, cell in enumerate(row):
            _write(sheet, line, column, cell)
