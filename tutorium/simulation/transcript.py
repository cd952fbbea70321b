"""A room's messages and judgments as a terminal shows them."""

import re
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tutorium.codebook import Codebook
from tutorium.room import Judgment, Message, Room

MARGIN = 5  # columns for a message's number


def plain(text: str) -> str:
    """Without the control characters by which a message could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r\n", "\n"))


def heading(room: Room) -> Text:
    names = ", ".join(student.name for student in room.students)
    return Text.assemble(
        (plain(f"{room.id}: {room.topic.text}"), "bold"), (plain(f"\nWith {names}.\n"), "dim")
    )


def line(message: Message, number: int) -> RenderableType:
    colour = "cyan" if message.role == "tutor" else ""
    said = Text.assemble((plain(f"{message.speaker}: "), "bold"), plain(message.text), style=colour)
    grid = Table.grid()
    grid.add_column(min_width=MARGIN, style="dim")
    grid.add_column(overflow="fold")
    grid.add_row(f"{number:>3}", said)
    return grid


def remarks(message: Message, codebook: Codebook, heard: str | None = None) -> Iterator[RenderableType]:
    """`heard` is the next message, which needs no quoting if it is the feedback."""
    if message.judgment:
        yield from labels(message.judgment, codebook, heard)
        # Where a judge has labelled the room, the tutor's own judgment is among the alternatives.
        for own in message.judgment.alternatives if not message.judgment.why else ():
            if own.kind == "judge" and own.why and own.feedback == heard:
                yield _aside(f"Why the tutor spoke: {own.why}", "dim")
    elif message.unjudged:
        yield _aside(f"unjudged: {message.unjudged}", "dim")


def labels(
    judgment: Judgment, codebook: Codebook, heard: str | None = None, mark: str = "", style: str = "dim"
) -> Iterator[RenderableType]:
    """A label that the codebook lacks is shown by its id."""
    stage, issue = codebook.stage.get(judgment.stage), codebook.issue.get(judgment.issue or "")
    parts = [stage.name if stage else f"stage {judgment.stage}"]
    if judgment.issue:
        parts.append(f"{judgment.issue} {issue.name}" if issue else judgment.issue)
        trigger = f" ({judgment.trigger})" if judgment.trigger else ""
        parts.append(f"speak{trigger}" if judgment.intervene else "wait")
    yield _aside(mark + " · ".join(parts), style)
    unheard = judgment.feedback if judgment.feedback != heard else None
    for title, text in {"Why": judgment.why, "Would say": unheard, "Withheld": judgment.withheld}.items():
        if text:
            yield _aside(f"{mark}{title}: {text}", style)


def _aside(text: str, style: str) -> RenderableType:
    return Padding(Text(plain(text), style), (0, 0, 0, MARGIN + 2), expand=False)
