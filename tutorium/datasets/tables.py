"""The one reader of users' tables: it finds the header, and names each row's cells by it."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tutorium.datasets.grids import UNDELIMITED, Prose, is_workbook, read_sheets, split_lines
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, read_text

Headers = Mapping[str, Sequence[str]]  # each field, and the names that its column goes by, likeliest first

DELIMITERS = ",\t;|"
SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}
HEADER_DEPTH = 30  # rows of titles and notes that may stand above a header
MAX_HEADER = 200  # characters

_FOOTER = re.compile(r"```|(grand )?(total|sum):?(\n[\d.,]+)*", re.I)


class Row(NamedTuple):
    number: int  # as the spreadsheet or the editor shows it
    cells: dict[str, str]  # by header; empty cells are left out


@dataclass
class Table:
    where: str
    sheet: str | None
    header: list[str]
    column: dict[str, str]  # the header of each field that was found
    rows: list[Row] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # rows that hold no data, by cause

    def get(self, row: Row, name: str) -> str:
        """The cell of a field, or "" where it is empty or the table has no such column."""
        return row.cells.get(self.column.get(name, ""), "")

    @property
    def others(self) -> list[str]:
        return [name for name in self.header if name not in self.column.values()]

    def fault(self, row: Row, cause: str) -> TutoriumError:
        return TutoriumError(f"{self.where}, row {row.number}: {cause}")


@lru_cache(maxsize=1024)
def header_key(name: str) -> str:
    """What is left of a header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_table(path: StrPath) -> bool:
    return Path(path).suffix.lower() in SUFFIXES or is_workbook(path)


def read_tables(
    path: StrPath,
    headers: Headers,
    required: Sequence[str] = (),
    skipped: Counter[str] | None = None,
    text: str | None = None,
) -> list[Table]:
    """Each sheet whose header names the required fields, or any field where none is required.

    A text file is one sheet, and its `text` may be given if it was already read.
    The rows of other sheets are counted in `skipped`.
    """
    finder = _HeaderFinder(headers, required)
    if not is_workbook(path):
        rows = _delimited(text or read_text(path), str(path), finder)
        return [table] if (table := _table(rows, str(path), None, finder)) else []
    tables = []
    sheets = read_sheets(path)
    for name, grid in sheets.items():
        where = f"{path}, sheet '{name}'" if len(sheets) > 1 else str(path)
        if table := _table(enumerate(grid, 1), where, name, finder):
            tables.append(table)
        elif skipped is not None:
            skipped[other_sheet(name)] += sum(map(any, grid))
    return tables


def other_sheet(name: str) -> str:
    return f"on the sheet '{name}', which holds something else"


def table_of(
    records: Sequence[dict[str, str]], where: str, headers: Headers, required: Sequence[str]
) -> Table | None:
    """Records as the rows of a table, if their keys make a header."""
    header = list({key: None for record in records for key in record})
    if not (found := _HeaderFinder(headers, required).best([header])[1]):
        return None
    rows = [
        Row(n, {key: cell for key, cell in record.items() if cell}) for n, record in enumerate(records, 1)
    ]
    return Table(where, None, header, {name: header[at] for name, at in found.items()}, rows)


def first_column(path: StrPath) -> list[str] | None:
    """The cells of a table that has one column and no header, or None if it has more."""
    if is_workbook(path):
        rows: Iterable[list[str]] = (row for grid in read_sheets(path).values() for row in grid)
    else:
        rows = (cells for _, cells in split_lines(read_text(path), str(path), UNDELIMITED))
    filled = [cells for row in rows if (cells := list(filter(None, row)))]
    return [cells[0] for cells in filled] if all(len(cells) == 1 for cells in filled) else None


class _HeaderFinder:
    def __init__(self, headers: Headers, required: Sequence[str]) -> None:
        self.keys = {name: [header_key(each) for each in names] for name, names in headers.items()}
        self.known = {key for keys in self.keys.values() for key in keys}
        self.required = required

    def match(self, cells: list[str]) -> dict[str, int]:
        """The position of each field that a row names."""
        keys = [header_key(cell) if len(cell) < MAX_HEADER else "" for cell in cells]
        if self.known.isdisjoint(keys):
            return {}
        found: dict[str, int] = {}
        for name, wanted in self.keys.items():
            places = (keys.index(key) for key in wanted if key in keys)
            if (at := next((at for at in places if at not in found.values()), None)) is not None:
                found[name] = at
        return found

    def best(self, rows: list[list[str]]) -> tuple[int, dict[str, int]]:
        """The header's index and fields, or no fields if a required one is missing.

        It is the row that names most, so neither a title such as "Topics" nor a row of data is taken for it.
        """
        at, found = max(enumerate(map(self.match, rows)), key=lambda match: len(match[1]), default=(0, {}))
        return at, found if all(name in found for name in self.required) else {}


def _table(
    rows: Iterator[tuple[int, list[str]]], where: str, sheet: str | None, finder: _HeaderFinder
) -> Table | None:
    top = list(islice(rows, HEADER_DEPTH))
    at, found = finder.best([cells for _, cells in top])
    if not found:
        return None
    number, typed = top[at]
    for position in found.values():
        if typed.count(typed[position]) > 1:
            raise TutoriumError(
                f"{where}, row {number}: two columns are named '{typed[position]}'. Rename one."
            )
    header = _distinct(typed)
    table = Table(where, sheet, header, {name: header[position] for name, position in found.items()})
    table.skipped.update("above the header" if any(cells) else "empty" for _, cells in top[:at])
    body = [*top[at + 1 :], *rows]
    last = max((place for place, (_, cells) in enumerate(body) if any(cells)), default=None)
    if last is not None and _FOOTER.fullmatch("\n".join(filter(None, body[last][1]))):
        del body[last]
        table.skipped["a footer"] += 1
    # Where rows leave out their last cells, a sentence's comma makes no row too long. It shifts the cells.
    widths = (len(cells) for _, cells in body if any(cells) and (len(cells) > 1 or len(header) == 2))
    fewest = min(widths, default=len(header))
    for number, cells in body:
        if not any(cells):
            table.skipped["empty"] += 1
        elif cells == typed:
            table.skipped["a repeated header"] += 1
        elif any(cells[len(header) :]):
            raise TutoriumError(
                f"{where}, row {number}: it has {len(cells)} cells and the header has {len(header)}. "
                "Put double quotes around a cell that holds the separator."
            )
        elif (
            isinstance(cells, Prose)
            and not isinstance(typed, Prose)
            and fewest < min(len(cells), len(header))
        ):
            raise TutoriumError(
                f"{where}, row {number}: a separator here may be part of a sentence, as other rows have fewer "
                "cells. Put double quotes around a cell that holds the separator, or remove the space after it."
            )
        else:
            table.rows.append(
                Row(number, {name: cell for name, cell in zip(header, cells, strict=False) if cell})
            )
    return table


def _distinct(typed: list[str]) -> list[str]:
    header: list[str] = []
    for number, cell in enumerate(typed, 1):
        name = cell or f"column {number}"
        header.append(f"{name} ({number})" if name in header else name)
    return header


def _delimited(text: str, where: str, finder: _HeaderFinder) -> Iterator[tuple[int, list[str]]]:
    """The rows under the delimiter that makes the best header."""

    def fit(delimiter: str) -> tuple[int, int]:
        reader = csv.reader(
            io.StringIO(text[:100_000], newline=None), delimiter=delimiter, skipinitialspace=True
        )
        top = list(islice(reader, HEADER_DEPTH))
        at, found = finder.best(top)
        return len(found), len(top[at]) if found else 0

    fits = {delimiter: fit(delimiter) for delimiter in UNDELIMITED + DELIMITERS}
    delimiter = max(fits, key=fits.__getitem__)
    return split_lines(text, where, delimiter) if fits[delimiter][0] else iter(())
