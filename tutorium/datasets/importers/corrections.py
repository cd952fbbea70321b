"""Reading back an exported sheet: each row's record, with whatever a person changed in its cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tutorium.datasets.grids import DateCell
from tutorium.datasets.importers.job import Job
from tutorium.datasets.importers.speakers import new_message, new_room, role_of
from tutorium.datasets.importers.verdicts import replace_judgment, typed_judgment
from tutorium.datasets.sheet import (
    ALWAYS,
    CODEBOOK_SHEET,
    COLUMN,
    LABEL,
    RECORD,
    VERDICT,
    from_text,
    labelled_by,
    message_cells,
    shown,
    take_record,
)
from tutorium.datasets.tables import Table, header_key, other_sheet
from tutorium.errors import TutoriumError, suggest
from tutorium.room import Message, Origin, Room, Student, Topic

UNNAMED = "person:unnamed"
OURS = {header_key(name): name for name in (*ALWAYS, RECORD)}


class _Line(NamedTuple):
    where: str
    place: float
    cells: dict[str, str]  # the empty ones too, but not those of columns that were deleted
    message: Message | None
    room: Room | None


def is_exported(table: Table) -> bool:
    headers = {OURS.get(header_key(name)) for name in table.header}
    if RECORD not in headers and {"n", "labelled by"} <= headers:
        raise TutoriumError(
            f"{table.where}: the column '{RECORD}' is gone, so corrections can't be told from the labels that "
            "were there. Put it back, or delete 'labelled by' too and import it as a plain table."
        )
    return RECORD in headers


def read_exported(table: Table, job: Job) -> Iterator[Room]:
    names = {name: OURS.get(header_key(name), name) for name in table.header}
    if missing := [name for name in ("room", "n", "speaker", "text") if name not in names.values()]:
        raise TutoriumError(f"{table.where}: the column '{missing[0]}' is gone. Put it back.")
    del job.summary.skipped[other_sheet(CODEBOOK_SHEET)]  # it is ours, so nothing is lost
    blank = {name: "" for name in names.values() if not name.startswith(RECORD)}
    rooms: dict[str, list[tuple[str, float, dict[str, str]]]] = {}
    id, place = "", 0.0
    for row in table.rows:
        cells = {names[name]: cell if table.sheet else from_text(cell) for name, cell in row.cells.items()}
        # A row that someone inserted follows the one above it.
        id = cells.get("room", "" if RECORD in cells else id)
        try:
            place = float(cells["n"].replace(",", ".")) if "n" in cells else place
        except ValueError:
            raise table.fault(row, f"n is '{cells['n']}'. Write the message's place in its room.") from None
        rooms.setdefault(id, []).append((f"{table.where}, row {row.number}", place, cells))
    for id, rows in rooms.items():
        lines = [_line(where, place, cells, blank) for where, place, cells in rows]
        yield _room(id, sorted(lines, key=lambda line: line.place), job)


def _line(where: str, place: float, cells: dict[str, str], blank: dict[str, str]) -> _Line:
    try:
        record = take_record(cells)
        message = Message.model_validate(record["message"]) if "message" in record else None
        room = Room.model_validate(record["room"]) if "room" in record else None
    except (ValueError, TypeError):
        raise TutoriumError(
            f"{where}: its '{RECORD}' was changed. Copy that cell from a fresh export, or empty it."
        ) from None
    return _Line(where, place, blank | cells, message, room)


def _room(id: str, lines: list[_Line], job: Job) -> Room:
    room = next((line.room for line in lines if line.room), None)
    if other := next((line for line in lines if line.room and line.room != room), None):
        raise TutoriumError(f"{other.where}: two rooms are named '{id}'. Give the rows of one another name.")
    labels = room.origin.labels if room else None
    exported = {line.message.speaker for line in lines if line.message and line.message.role == "student"}
    messages = [message for line in lines if (message := _message(line, labels, job))]
    topic = next((line.cells["topic"] for line in lines if line.cells.get("topic")), "")
    if room is None:
        job.note("Rooms without their first row, and so without their personas and origin")
        for line in lines:
            if line.message and line.message.judgment and not line.message.judgment.by:
                line.message.judgment.by = line.cells.get("labelled by") or None
        return new_room(lines[0].where, id, messages, Topic(text=topic), Origin(source="table"))
    room.messages = messages
    # A name that was corrected everywhere leaves no silent member behind, unless it has a persona.
    renamed = exported - {line.message.speaker for line in lines if line.message}
    room.students = [
        each for each in room.students if each.name not in renamed or each != Student(name=each.name)
    ]
    known = {student.name for student in room.students} | exported
    speakers = dict.fromkeys(message.speaker for message in messages if message.role == "student")
    room.students += [Student(name=name) for name in speakers if name not in known]
    if not _same(shown(room.id), id):
        room.id = id
    if topic not in ("", shown(room.topic.text)):
        room.topic.text = topic
    return room


def _message(line: _Line, labels: str | None, job: Job) -> Message | None:
    where, _, cells, message, room = line
    if message is None and not cells["text"]:
        job.skip("with no text", room is None)
        return None
    if message is None:
        job.note("Messages added")
        message = new_message(where, cells["speaker"], cells["text"], job)
    before = message_cells(message) | {"labelled by": labelled_by(message, labels)}
    changed = {
        name: cell
        for name, cell in cells.items()
        if name not in ("room", "n", "topic") and not _same(before.get(name, ""), cell)
    }
    if not changed:
        return message
    if changed.get("text") == "":
        job.skip("with no text")
        return None
    for name, cell in changed.items():
        if name not in VERDICT:
            _change(message, name, cell, where, job)
            job.note("Other cells changed")
    if changed.keys() & set(VERDICT[:-1]):
        _correct(message, before, changed, labels, where, job)
    return message


def _same(before: str, cell: str) -> bool:
    """Whether a cell is as it was, or as a spreadsheet retypes it: 7 for 007, 2,4 for 2.4, a date for 1/2."""
    if before == cell:
        return True
    if isinstance(cell, DateCell):
        return bool(re.fullmatch(r"[\d/.: T-]+", before))
    try:
        padded = re.search(r"[.,]\d*[1-9]0+$", cell)  # only a person types 1.10 for 1.1
        return float(before) == float(cell.replace(",", ".")) and not padded
    except ValueError:
        return before.upper() == cell in ("TRUE", "FALSE")


def _change(message: Message, name: str, cell: str, where: str, job: Job) -> None:
    if name == "role":
        if not (role := role_of(cell, job.settings.tutor)):
            raise TutoriumError(f"{where}: the role is '{cell}'. Write student or tutor.")
        message.role = role
    elif name in ("speaker", "text"):
        typed = {"speaker": message.speaker, "text": message.text} | {name: cell}
        setattr(message, name, getattr(new_message(where, typed["speaker"], typed["text"], job), name))
    elif name == "time":
        message.time = cell or None
    elif name == "codes":
        known = {id.casefold(): id for id in job.codebook.code}
        codes = re.findall(r"[^\s,;]+", cell)
        if unknown := next((code for code in codes if code.casefold() not in known), None):
            advice = suggest(unknown, job.codebook.code)
            raise TutoriumError(f"{where}: the codebook has no code '{unknown}'. {advice}")
        message.codes = [known[code.casefold()] for code in codes]
    else:
        own, prefix = (message.labels, LABEL) if name.startswith(LABEL) else (message.columns, COLUMN)
        own[name.removeprefix(prefix)] = cell
        if not cell:
            del own[name.removeprefix(prefix)]


def _correct(
    message: Message,
    before: dict[str, str],
    changed: dict[str, str],
    labels: str | None,
    where: str,
    job: Job,
) -> None:
    """A changed judgment is the person's, and keeps the one that it replaces."""
    by = job.settings.person or UNNAMED
    if named := changed.get("labelled by"):
        by = named if ":" in named else f"person:{named}"
    cells = {name: changed.get(name, before.get(name, "")) for name in VERDICT} | {"labelled by": by}
    old = message.judgment
    if not (cells["stage"] or cells["issue"]) and old:
        message.judgment, message.unjudged = None, f"its judgment was deleted by {by}"
        job.note("Judgments deleted")
        return
    new = typed_judgment(cells, message, by, where, job.codebook)
    if new and old:
        silenced = old.intervene and not new.intervene  # then what was to be said no longer holds
        for name in {"trigger", "why", "feedback"} - changed.keys():
            setattr(new, name, None if silenced else getattr(old, name))
        if all(getattr(new, name) == getattr(old, name) for name in VERDICT[:-1]):
            return  # another spelling of the same, such as TRUE for yes
    if new:
        replace_judgment(message, new, labels)
        job.note("Judgments corrected" if old else "Judgments added")
