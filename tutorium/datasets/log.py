"""A room file that a run adds to as rooms finish, and that the same run can pick up again."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from pydantic_core import from_json, to_json

from tutorium.datasets.rooms import parse_room
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, new_file, sole_writer
from tutorium.room import Room

OPENING = b'{"format":'


class RoomLog(ExitStack):
    """`with RoomLog(path) as log` holds the file against other processes."""

    def __init__(self, path: StrPath) -> None:
        super().__init__()
        self.path = Path(path)
        self.failures = self.path.with_suffix(".failed.jsonl")
        self.offsets: dict[str, int] = {}  # of each finished room's line, by id
        self.attempts: dict[str, int] = {}  # that earlier runs spent on each room that failed

    def __enter__(self) -> "RoomLog":
        if self.path.is_dir():
            raise TutoriumError(f"{self.path} is a folder. Name a file to write.")
        self.enter_context(sole_writer(self.path))
        return self

    def resume(self, check: Callable[[Room], None], overwrite: bool = False) -> None:
        """Read the rooms that are there, each of which must pass `check` before the file is touched."""
        end = 0
        if self.path.exists() and not overwrite:
            with self.path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    if line.strip() and not _is_torn(line):
                        room = self._parse(line, number)
                        check(room)
                        self.offsets[room.id] = file.tell() - len(line)
                        end = file.tell()
        self._file = self.enter_context(self.path.open("a+b", buffering=0))
        self._file.truncate(end)
        self._file.seek(max(end - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self._file.write(b"\n")
        if self.failures.exists() and not overwrite:
            failed = map(from_json, self.failures.read_bytes().split(b"\n")[:-1])
            self.attempts = {failure["id"]: failure["attempts"] for failure in failed}
        self.failures.unlink(missing_ok=True)  # those rooms are about to be tried again

    def add(self, room: Room) -> None:
        line, end = room.to_line(), self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            self._file.truncate(end)
            raise TutoriumError(
                f"Can't write {self.path}: {error.strerror}. Its {len(self.offsets)} rooms are safe. Put that "
                "right, then run the same command again to go on."
            ) from None
        self.offsets[room.id] = end

    def fail(self, room_id: str, cause: Exception, attempts: int) -> None:
        with self.failures.open("ab") as file:
            file.write(to_json({"id": room_id, "cause": str(cause), "attempts": attempts}) + b"\n")

    def sort(self, ids: Iterable[str]) -> None:
        """End the run by putting the rooms in this order, and any others after them."""
        self._file.close()
        offsets = [
            self.offsets[room_id]
            for room_id in dict.fromkeys([*ids, *self.offsets])
            if room_id in self.offsets
        ]
        if offsets == sorted(offsets):
            return
        with (
            new_file(self.path, overwrite=True) as draft,
            self.path.open("rb") as old,
            draft.open("wb") as new,
        ):
            for offset in offsets:
                old.seek(offset)
                new.write(old.readline())
            new.flush()
            os.fsync(new.fileno())

    def _parse(self, line: bytes, number: int) -> Room:
        try:
            return parse_room(line, f"{self.path}, line {number}")
        except TutoriumError as error:
            raise TutoriumError(
                f"{self.path} already exists and can't be resumed. Choose another name, or pass --overwrite. "
                f"({error})"
            ) from None


def _is_torn(line: bytes) -> bool:
    """Whether this is the start of a room whose writing was cut short."""
    if line.endswith(b"\n") or not line.startswith(OPENING[: len(line)]):
        return False
    try:
        from_json(line)
    except ValueError:
        return True
    return False
