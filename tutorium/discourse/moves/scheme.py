"""The seven teacher and five student moves of Accountable Talk, numbered as in the TalkMoves corpus."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tutorium.discourse.labels import label_of, require_label
from tutorium.errors import TutoriumError
from tutorium.progress import note
from tutorium.room import Message, Room

LABEL = "talk_move"  # people's
PREDICTED = "predicted_move"  # a model's


class Move(NamedTuple):
    role: str
    number: int
    name: str

    @property
    def label(self) -> str:
        return f"{self.number} - {self.name}"


MOVES = (
    Move("tutor", 1, "none"),
    Move("tutor", 2, "keeping everyone together"),
    Move("tutor", 3, "getting students to relate"),
    Move("tutor", 4, "restating"),
    Move("tutor", 5, "revoicing"),
    Move("tutor", 8, "press for accuracy"),
    Move("tutor", 9, "press for reasoning"),
    Move("student", 1, "none"),
    Move("student", 2, "relating to another student"),
    Move("student", 3, "asking for more information"),
    Move("student", 4, "making a claim"),
    Move("student", 5, "providing evidence"),
)
ROLES = {role: [at for at, move in enumerate(MOVES) if move.role == role] for role in ("tutor", "student")}
_INDEX = {(move.role, key): at for at, move in enumerate(MOVES) for key in (str(move.number), move.name)}


def move_of(message: Message, name: str) -> int | None:
    """The index in MOVES of a message's label, known by its leading number or else by its name."""
    label = (label_of(message, name) or "").strip().lower()
    number = re.match(r"\d+", label)
    return _INDEX.get((message.role, number[0] if number else label))


def moves_in(rooms: Sequence[Room], name: str) -> list[list[int | None]]:
    """Each message's move. A label that is not one of its role's moves counts as none, and is reported."""
    require_label(rooms, name)
    strays = Counter(
        f"'{label}' ({message.role})"
        for room in rooms
        for message in room.messages
        if (label := label_of(message, name)) and move_of(message, name) is None
    )
    moves = [[move_of(message, name) for message in room.messages] for room in rooms]
    commonest = ", ".join(label for label, _ in strays.most_common(3))
    if all(move is None for lesson in moves for move in lesson):
        raise TutoriumError(f"'{name}' holds {commonest}, not talk moves such as '{MOVES[3].label}'.")
    if strays:
        note(f"Left out {strays.total()} labels that are not talk moves, such as {commonest}.")
    return moves
