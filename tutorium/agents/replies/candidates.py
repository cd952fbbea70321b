"""A moment at which a tutor could speak, and the things that it could say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError

from tutorium.codebook import Codebook, Issue
from tutorium.errors import TutoriumError, explain
from tutorium.room import Message, RatedReply, Room


@dataclass(frozen=True, eq=False)
class Moment:
    """Just after message `at`."""

    room: Room
    at: int
    issue: Issue | None = None  # what group feedback should be about

    @classmethod
    def of(cls, room: Room, at: int, codebook: Codebook) -> Self:
        """With the issue that the room's own judgment names there."""
        judgment = room.messages[at].judgment
        return cls(room, at, codebook.issue.get(judgment.issue or "") if judgment else None)

    @property
    def heard(self) -> list[Message]:
        return self.room.messages[: self.at + 1]

    @property
    def message(self) -> Message:
        return self.room.messages[self.at]


class Candidate(RatedReply):
    """One of a message's `replies`, with what writing and ranking add to it."""

    prompt: str | None = None  # the one that wrote it
    single: bool = False  # what the tutor would have said without an ensemble
    fault: str | None = None  # why it was filtered out
    score: float | None = None

    def stored(self) -> RatedReply:
        return RatedReply(**self.model_dump(exclude_defaults=True))


def stored_candidates(room: Room, at: int) -> list[Candidate]:
    try:
        return [Candidate(**reply.model_dump()) for reply in room.messages[at].replies]
    except ValidationError as error:
        raise TutoriumError(f"Room {room.id}, a reply to message {at + 1}: {explain(error)}.") from None


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those that were filtered out come last. Equal scores keep their order."""
    return sorted(candidates, key=lambda one: (one.fault is not None, -(one.score or 0)))


def actual_reply(room: Room, at: int) -> str | None:
    """What the room's own tutor said, or would have said, after message `at`."""
    if (judgment := room.messages[at].judgment) and judgment.feedback:
        return judgment.feedback
    return next((after.text for after in room.messages[at + 1 : at + 2] if after.role == "tutor"), None)
