"""What a section of the report is made of. All text in a block is plain text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import rich.table
from rich.console import Group, RenderableType


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Tiles:
    figures: dict[str, str]  # by caption


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    wide: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    figure: dict[str, Any]  # Plotly's data and layout, from `charts`
    wide: bool = False


@dataclass(frozen=True)
class Transcript:
    room: dict[str, Any]
    note: str


Block = Note | Tiles | Table | Chart | Transcript


def from_terminal(printed: RenderableType, wide: bool = False) -> Iterator[Table | Note]:
    """The tables that a command prints, so that the report can't come to differ from them.

    Bold text is the title of the table after it, and other text is a note.
    """
    title = ""
    for part in _parts(printed):
        if isinstance(part, rich.table.Table):
            rows = zip(*(column.cells for column in part.columns), strict=True)
            header = [str(column.header) for column in part.columns]
            yield Table(title or str(part.title or ""), header, [list(map(str, row)) for row in rows], wide)
            title = ""
        elif getattr(part, "style", None) == "bold":
            title = str(part)
        elif str(part).strip():
            yield Note(str(part))


def _parts(printed: RenderableType) -> Iterator[RenderableType]:
    if isinstance(printed, Group):
        for part in printed.renderables:
            yield from _parts(part)
    else:
        yield printed
