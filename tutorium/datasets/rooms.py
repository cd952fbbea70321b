"""Room files: JSON Lines, one room a line, read and written a room at a time."""

import codecs
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tutorium.errors import TutoriumError, explain, suggest
from tutorium.files import StrPath, existing, new_file
from tutorium.room import FORMAT, Room

# Wherever rooms are read: a file, a starter name, a room, or any number of these.
Rooms = StrPath | Room | Iterable["Rooms"]

MAX_ROOM_BYTES = 64 * 2**20
STARTER = {
    "starter:train": "written-train.jsonl",
    "starter:test": "written-test.jsonl",
    "starter:delidata-train": "delidata-labels-train.jsonl",
    "starter:delidata-test": "delidata-labels-test.jsonl",
}


def locate(source: StrPath) -> Path:
    """The file that a path or a `starter:` name stands for."""
    name = str(source)
    if name in STARTER:
        return Path(__file__).with_name("starter") / STARTER[name]
    if name.startswith("starter:"):
        raise TutoriumError(f"There is no {name}. {suggest(name, STARTER)}")
    return existing(source)


def read_rooms(rooms: Rooms) -> Iterator[Room]:
    if isinstance(rooms, Room):
        yield rooms
    elif isinstance(rooms, str | os.PathLike):
        yield from _read_file(rooms)
    else:
        for source in rooms:
            yield from read_rooms(source)


def rereadable(rooms: Rooms) -> list[StrPath | Room]:
    """The same rooms in a form that can be read twice, as a generator can't. Files stay on disk."""
    if isinstance(rooms, str | os.PathLike | Room):
        return [rooms]
    return [source for part in rooms for source in rereadable(part)]


def keep_apart(rooms: Rooms, out: StrPath | None) -> None:
    """Refuse to write over a file that is being read. A generator is left unread."""
    if out and isinstance(rooms, str | os.PathLike) and Path(rooms).resolve() == Path(out).resolve():
        raise TutoriumError(f"{rooms} is also being read. Write to another file.")
    for source in rooms if isinstance(rooms, Collection) and not isinstance(rooms, str) else ():
        keep_apart(source, out)


def distinct(rooms: Rooms) -> Iterator[Room]:
    """For work that knows a room by its id."""
    ids = set()
    for room in read_rooms(rooms):
        if room.id in ids:
            raise TutoriumError(
                f"Two rooms have the id {room.id}. Take their files one at a time, or join them with "
                "`tutorium import`."
            )
        ids.add(room.id)
        yield room


def spread(rooms: Iterable[Room], limit: int | None) -> Iterable[Room]:
    """At most `limit` rooms, at even steps, since the first rooms of a file tend to be alike."""
    if limit is None:
        return rooms
    listed = list(rooms)
    count = min(limit, len(listed))
    return [listed[place * len(listed) // count] for place in range(count)]


def write_rooms(rooms: Iterable[Room], out: StrPath, *, overwrite: bool = False) -> int:
    """Write all the rooms or, if anything fails, nothing. Returns how many there were."""
    count = 0
    with new_file(out, overwrite) as draft, draft.open("wb") as file:
        for room in rooms:
            file.write(room.to_line())
            count += 1
    return count


def parse_room(line: bytes, where: str) -> Room:
    if len(line) > MAX_ROOM_BYTES:
        raise TutoriumError(f"{where}: a room may take at most {MAX_ROOM_BYTES >> 20} MB. Split it.")
    try:
        return Room.model_validate_json(line.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        fields = [fault["loc"] for fault in error.errors()]
        if ("format",) in fields:
            raise TutoriumError(f"{where}: this version reads room format {FORMAT}. Upgrade it.") from None
        if () in fields and line.startswith(b'{"format"') and not line.endswith(b"\n"):
            raise TutoriumError(f"{where}: the last room is cut off. Resume the run that wrote it.") from None
        if line.startswith(codecs.BOM_UTF16):
            raise TutoriumError(f"{where}: the file is UTF-16. Save it as UTF-8.") from None
        if () in fields or ("topic",) in fields:
            raise TutoriumError(
                f"{where} is not a room ({explain(error)}). `tutorium import` makes rooms from other files."
            ) from None
        raise TutoriumError(f"{where}: {explain(error)}.") from None


def room_features() -> Any:
    """The schema to give `datasets.load_dataset`, whose inferred one breaks on a large mixed file."""
    from datasets import Features, Json, Value

    nested = dict.fromkeys(("topic", "students", "messages", "origin"), Json())
    return Features({"format": Value("int64"), "id": Value("string"), **nested})


def _read_file(source: StrPath) -> Iterator[Room]:
    path = locate(source)
    if path.is_dir():
        raise TutoriumError(f"{source} is a folder. Name a room file, or make one with `tutorium import`.")
    if str(source).startswith("starter:delidata"):
        raise TutoriumError(f"{source} holds labels alone. Give it to `tutorium import` as --labels.")
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROOM_BYTES + 1), b""), 1):
            if line.strip():
                yield parse_room(line, f"{source}, line {number}")
