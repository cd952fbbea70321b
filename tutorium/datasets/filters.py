"""Keeping the rooms that meet some conditions, without near-duplicates."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from tutorium.datasets.conditions import Conditions
from tutorium.datasets.lookalikes import Lookalikes, words
from tutorium.datasets.rooms import Rooms, read_rooms, spread, write_rooms
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.room import Room

SHINGLE = 3  # words


class Filtered(BaseModel):
    kept: int
    dropped: dict[str, int]  # by the first condition that a room failed

    def __str__(self) -> str:
        lines = [f"kept {self.kept:,} of {self.kept + sum(self.dropped.values()):,} rooms"]
        return "\n".join(lines + [f"  dropped {count:,}: {reason}" for reason, count in self.dropped.items()])


def filter_rooms(rooms: Rooms, out: StrPath, *, overwrite: bool = False, **conditions: Any) -> Filtered:
    """Write the rooms that meet the `Conditions`. Of near-duplicates that do, the first is kept."""
    wanted = Conditions.of(**conditions)
    dropped: Counter[str] = Counter()
    passed = 0

    def kept() -> Iterator[Room]:
        nonlocal passed
        for room, reason in sift(rooms, wanted):
            if reason:
                dropped[reason] += 1
            else:
                passed += 1
                yield room
        if not passed:
            causes = ", ".join(f"{count} dropped: {why}" for why, count in dropped.items()) or "none was read"
            raise TutoriumError(f"No room is left ({causes}). `tutorium stats` shows what the rooms hold.")

    count = write_rooms(spread(kept(), wanted.limit), out, overwrite=overwrite)
    dropped += Counter({"over the limit": passed - count})
    return Filtered(kept=count, dropped=dict(dropped.most_common()))


def sift(rooms: Rooms, wanted: Conditions) -> Iterator[tuple[Room, str | None]]:
    """Each room, with the reason to drop it if there is one."""
    seen = Lookalikes(wanted.similarity)
    for room in read_rooms(rooms):
        reason = wanted.unmet(room)
        if not (reason or wanted.keep_duplicates) and seen.add(_shingles(room)):
            reason = "near-duplicate"
        yield room, reason


def _shingles(room: Room) -> Iterator[str]:
    """Runs of the students' words. A fork shares its start by design, so only what follows it counts."""
    own = room.messages[room.origin.parent.at :] if room.origin.parent else room.messages
    said = words(" ".join(message.text for message in own if message.role == "student"))
    length = min(SHINGLE, len(said))
    return map(" ".join, zip(*(said[start:] for start in range(length)), strict=False))
