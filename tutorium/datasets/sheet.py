"""The message-per-row sheet. People read and correct its cells, and its last column holds all the rest."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tutorium.room import Message, Room

PLACE = ("room", "n")
SAID = ("speaker", "role", "text")
VERDICT = ("stage", "issue", "intervene", "trigger", "why", "feedback", "labelled by")
ALWAYS = (*PLACE, *SAID, *VERDICT, "codes", "time", "topic")
LABEL, COLUMN = "label:", "column:"  # before the names of a message's own labels and columns
RECORD = "tutorium record"
CODEBOOK_SHEET = "Codebook"

# A workbook's cell holds 32,767 UTF-16 units, and a character may take two.
MAX_SHOWN, MAX_RECORD = 16_000, 32_000
SEAM = "~"  # on both sides of a cut in a record, where a space would be trimmed

_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")


def shown(value: object) -> str:
    """A value as a cell gives it back. Where that loses anything, the record has the original."""
    text = "" if value is None else str(value)
    return _UNSTORABLE.sub("\ufffd", text[:MAX_SHOWN].replace("\r\n", "\n").strip())


def as_text(cell: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def message_cells(message: Message) -> dict[str, str]:
    """The cells that a person may change, less the empty ones."""
    values: dict[str, Any] = {name: getattr(message, name) for name in (*SAID, "time")}
    values["codes"] = " ".join(message.codes)
    if judgment := message.judgment:
        values |= {name: getattr(judgment, name) for name in VERDICT[:-1]}
        values["intervene"] = "yes" if judgment.intervene else "no"
    for prefix, own in ((LABEL, message.labels), (COLUMN, message.columns)):
        values |= {prefix + name: value for name, value in own.items() if name and name == shown(name)}
    return {name: cell for name, value in values.items() if value is not None and (cell := shown(value))}


def labelled_by(message: Message, labels: str | None) -> str:
    return shown(message.judgment.by or labels) if message.judgment else ""


def sheet_rows(room: Room) -> Iterator[dict[str, str]]:
    """A row for each message. The first also holds the room's topic, students and origin."""
    stored = room.to_dict()
    messages = stored.pop("messages")
    place = {"room": shown(room.id)}
    topic = {"topic": shown(room.topic.text)}
    if not messages:
        yield place | topic | _record_cells({"room": stored})
    for at, (message, record) in enumerate(zip(room.messages, messages, strict=True)):
        cells = place | {"n": str(at + 1), "labelled by": labelled_by(message, room.origin.labels)}
        cells |= message_cells(message)
        if at:
            yield cells | _record_cells({"message": record})
        else:
            yield cells | topic | _record_cells({"message": record, "room": stored})


def sheet_header(names: set[str]) -> list[str]:
    """The order of the columns that the rows were found to use."""
    own = [name for prefix in (LABEL, COLUMN) for name in sorted(names) if name.startswith(prefix)]
    records = sum(name.startswith(RECORD) for name in names)
    return [*ALWAYS, *own, *map(_record_header, range(records))]


def take_record(cells: dict[str, str]) -> Any:
    """Remove a row's record from its cells, and parse it. A row that someone added has none."""
    parts: list[str] = []
    while (header := _record_header(len(parts))) in cells:
        parts.append(cells.pop(header))
    if len(parts) > 1:
        parts = [parts[0][:-1], *(part[1:-1] for part in parts[1:-1]), parts[-1][1:]]
    return json.loads("".join(parts) or "{}")


def _record_cells(record: dict[str, Any]) -> dict[str, str]:
    text = json.dumps(record, separators=(",", ":"))  # ASCII, which survives a save in any encoding
    parts = [text[at : at + MAX_RECORD] for at in range(0, len(text), MAX_RECORD)]
    last = len(parts) - 1
    return {_record_header(at): SEAM * (at > 0) + part + SEAM * (at < last) for at, part in enumerate(parts)}


def _record_header(part: int) -> str:
    return f"{RECORD} {part + 1}" if part else RECORD
