"""An index of room files that may be large or still growing. Rooms stay on disk until one is opened."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from tutorium.datasets.reviews import prefix_hashes
from tutorium.datasets.rooms import MAX_ROOM_BYTES, locate, parse_room
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.room import Judgment, Room

FACETS = ("file", "topic", "stage", "issue", "trigger", "ending", "source")


@dataclass(eq=False)
class Entry:
    """What the list shows and searches of one room, and where to find the rest."""

    file: "RoomFile"
    offset: int
    key: str  # the id, unless the file repeats it
    id: str
    parent: str | None
    fingerprint: str
    words: str
    facets: dict[str, set[str]]
    row: dict[str, Any]
    judged: dict[int, float]  # the certainty of each judgment, by message
    turns: list[int]  # the indexes of the student messages

    def load(self) -> Room:
        with self.file.path.open("rb") as file:
            file.seek(self.offset)
            return parse_room(file.readline(), self.file.name)

    @cached_property
    def hashes(self) -> list[str]:
        return prefix_hashes(self.load())


class RoomFile:
    def __init__(self, number: int, source: StrPath) -> None:
        self.number, self.name, self.path = number, str(source), locate(source)
        self.version = 0  # rises with every change
        self._forget()

    def _forget(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.faults: list[str] = []
        self._offset = self._lines = 0
        self._last = b""  # the latest line, by which a file that grew is told from one written anew
        self._stamp = (0, 0, 0)
        self.version += 1

    def read(self, deadline: float = math.inf) -> bool:
        """Index what is new, until the monotonic clock reaches the deadline. Says whether that was all."""
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            if self._offset:
                self._forget()
            return True
        with self.path.open("rb") as file:
            stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            if self._offset and stamp != self._stamp:
                file.seek(self._offset - len(self._last))
                grew = stamp[0] == self._stamp[0] and stamp[1] != self._stamp[1]
                if not grew or file.read(len(self._last)) != self._last:
                    self._forget()
            self._stamp = stamp
            file.seek(self._offset)
            while line := file.readline(MAX_ROOM_BYTES + 1):
                if not self._add(line):
                    break
                if time.monotonic() > deadline:
                    return False
        return True

    def _add(self, line: bytes) -> bool:
        try:
            if line.strip():
                self._enter(parse_room(line, f"{self.name}, line {self._lines + 1}"))
        except TutoriumError as error:
            if line.startswith(b"{") and not line.endswith(b"\n") and len(line) <= MAX_ROOM_BYTES:
                return False  # its writer has not finished it
            self.faults.append(str(error))
        self._offset += len(line)
        self._lines += line.endswith(b"\n")
        self._last = line
        self.version += 1
        return True

    def _enter(self, room: Room) -> None:
        key = f"{room.id}~{self._lines + 1}" if room.id in self.entries else room.id
        judged = dict(room.judged())
        names = [student.name for student in room.students]
        turns = [at for at, message in enumerate(room.messages) if message.role == "student"]
        stages = [judged[at].stage if at in judged else None for at in turns]
        parent = room.origin.parent.id if room.origin.parent else None
        facets = {
            "file": {self.name},
            "topic": {room.topic.text},
            "stage": {str(stage) for stage in set(stages) - {None}},
            "issue": {each.issue for each in judged.values() if each.issue},
            "trigger": {each.trigger for each in judged.values() if each.trigger},
            "ending": {room.origin.ended} if room.origin.ended else set(),
            "source": {room.origin.source},
        }
        row = {
            "file": self.number,
            "key": key,
            "topic": room.topic.text,
            "source": room.origin.source,
            "ended": room.origin.ended,
            "parent": parent,
            "students": len(names),
            "turns": len(turns),
            "spoken": len(room.messages) - len(turns),
            "stages": [(stage, len(list(run))) for stage, run in groupby(stages)],
            "speaks": [turn for turn, at in enumerate(turns) if at in judged and judged[at].intervene],
        }
        words = "\n".join(
            [room.id, room.topic.text, *names, *(each.text for each in room.messages)]
        ).casefold()
        certain = {at: certainty(judgment) for at, judgment in judged.items()}
        self.entries[key] = Entry(
            self, self._offset, key, room.id, parent, room.fingerprint(), words, facets, row, certain, turns
        )


class Catalogue:
    def __init__(self, sources: Iterable[StrPath]) -> None:
        self.files = [RoomFile(number, source) for number, source in enumerate(sources)]

    def __iter__(self) -> Iterator[Entry]:
        return (entry for file in self.files for entry in file.entries.values())

    @property
    def version(self) -> int:
        return sum(file.version for file in self.files)

    def read(self, seconds: float = math.inf) -> bool:
        """Index for about this long, so that a large file is shown as it is read. True once all is."""
        deadline = time.monotonic() + seconds
        return all([file.read(deadline) for file in self.files])  # noqa: C419 (no file may be passed over)

    def find(self, file: int, key: str) -> Entry:
        if 0 <= file < len(self.files):
            while not self.files[file].read(time.monotonic() + 0.05) and key not in self.files[file].entries:
                pass
            if key in self.files[file].entries:
                return self.files[file].entries[key]
        raise TutoriumError(f"There is no room {key} in the files being viewed.")

    def search(self, words: str, chosen: dict[str, str]) -> tuple[list[Entry], dict[str, Counter[str]]]:
        """The rooms with all the words and chosen facets, and what each facet offers given the others."""
        terms = words.casefold().split()
        found = []
        values: dict[str, list[str]] = {facet: [] for facet in FACETS}
        for entry in self:
            missed = [facet for facet, value in chosen.items() if value not in entry.facets[facet]]
            if len(missed) <= 1 and all(term in entry.words for term in terms):
                for facet in missed or FACETS:
                    values[facet] += entry.facets[facet]
                if not missed:
                    found.append(entry)
        return found, {facet: Counter(offered) for facet, offered in values.items()}

    def related(self, entry: Entry) -> Iterator[tuple[str, Entry]]:
        """The rooms worth setting beside this one, each with how it is related."""
        for other in self:
            if other is entry:
                continue
            if other.id == entry.parent:
                yield "parent", other
            elif other.parent == entry.id:
                yield "fork", other
            elif entry.parent and other.parent == entry.parent:
                yield "sibling fork", other
            elif other.fingerprint == entry.fingerprint and entry.turns:
                yield "same discussion", other
            elif other.id == entry.id and other.facets["topic"] == entry.facets["topic"]:
                yield "same topic", other


def certainty(judgment: Judgment) -> float:
    """The probability of the verdict's weakest step. Without probabilities it is infinite, to come last."""
    given = judgment.probabilities
    if given is None:
        return math.inf
    steps = [max(choice.values()) for choice in (given.stage, given.issue) if choice]
    if given.intervene is not None:
        steps.append(given.intervene if judgment.intervene else 1 - given.intervene)
    return min(steps, default=math.inf)
