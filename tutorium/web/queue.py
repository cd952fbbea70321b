"""What each reviewer is shown next, and the saving of what they decide."""

from pathlib import Path
from typing import Any

from tutorium.codebook import Codebook
from tutorium.datasets.reviews import (
    Decision,
    Mode,
    append_decision,
    read_decisions,
    review_file,
    sample_rank,
)
from tutorium.errors import TutoriumError
from tutorium.web.catalogue import Entry, RoomFile


class ReviewQueue:
    """The messages of one room file in each order of review. Progress is kept in the review file alone."""

    def __init__(self, file: RoomFile, codebook: Codebook, path: Path | None = None) -> None:
        self.file, self.codebook, self.path = file, codebook, path or review_file(file.name)
        self._orders: dict[Mode, tuple[int, list[tuple[Entry, int]]]] = {}

    def next(self, reviewer: str, mode: Mode, skipped: int = 0) -> dict[str, Any]:
        """The reviewer's progress, and the first message that they have neither decided nor skipped."""
        self.file.read()
        order = self._order(mode)
        decisions = read_decisions([self.path] if self.path.exists() else [])
        mine: dict[tuple[str, int], set[str]] = {}
        for each in decisions:
            if each.reviewer == reviewer:
                mine.setdefault((each.room, each.at), set()).add(each.seen)

        def decided(entry: Entry, at: int) -> bool:
            return (entry.id, at) in mine and entry.hashes[at] in mine[entry.id, at]

        rooms = {room for room, _ in mine}
        opened = [entry for entry in self.file.entries.values() if entry.id in rooms]
        left = (item for item in order if not decided(*item))
        entry, at = next((item for count, item in enumerate(left) if count >= skipped), (None, 0))
        return {
            "done": sum(decided(entry, at) for entry in opened for at in entry.turns),
            "total": len(order),
            "path": str(self.path),
            "item": _item(entry, at, blind=mode == "blind") if entry else None,
        }

    def save(self, decision: Decision) -> None:
        self.file.read()
        rooms = (entry for entry in self.file.entries.values() if entry.id == decision.room)
        if not any(decision.at in each.turns and each.hashes[decision.at] == decision.seen for each in rooms):
            raise TutoriumError(f"Room {decision.room} has changed since it was shown. Reload the page.")
        if (label := decision.label) and (
            fault := self.codebook.fault(label.stage, label.issue, label.trigger)
        ):
            raise TutoriumError(f"Not saved: {fault}. Correct the label, or start `view` with --codebook.")
        try:
            append_decision(self.path, decision)
        except OSError as error:
            raise TutoriumError(
                f"Not saved in {self.path}: {error.strerror}. Retry, or start `view` with --reviews FILE."
            ) from None

    def _order(self, mode: Mode) -> list[tuple[Entry, int]]:
        if self._orders.get(mode, (None,))[0] != self.file.version:
            entries = self.file.entries.values()
            order = [
                (each, at) for each in entries for at in each.turns if mode == "blind" or at in each.judged
            ]
            order.sort(key=lambda item: sample_rank(item[0].id, item[1]))
            if mode == "uncertain":
                order.sort(key=lambda item: item[0].judged[item[1]])
            self._orders[mode] = (self.file.version, order)
        return self._orders[mode][1]


def _item(entry: Entry, at: int, blind: bool) -> dict[str, Any]:
    """What the tutor had to judge from: no later message, persona, cue, code or answer key."""
    room = entry.load()
    judgment = None if blind else room.messages[at].judgment
    return {
        "room": room.id,
        "at": at,
        "seen": entry.hashes[at],
        "topic": room.topic.text,
        "students": [{"name": student.name} for student in room.students],
        "messages": [
            each.model_dump(include={"speaker", "role", "text"}) for each in room.messages[: at + 1]
        ],
        "judgment": judgment and judgment.model_dump(mode="json", exclude={"alternatives"}),
    }
