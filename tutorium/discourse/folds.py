"""Cross-validation that holds out whole rooms, and with them their speakers."""

from collections.abc import Sequence
from random import Random

from tutorium.errors import TutoriumError
from tutorium.room import Room

FOLDS = 5
Split = tuple[list[int], list[int]]  # the indices of the training rooms, and of the test rooms


def deal_folds(rooms: Sequence[Room], folds: int, seed: int) -> list[Split]:
    """A fork goes with its parent, whose opening it repeats, and a copy with its original."""
    if folds < 2:
        raise TutoriumError(f"Cross-validation takes two folds or more, not {folds}.")
    parents = {room.id: room.origin.parent.id for room in rooms if room.origin.parent}
    first: dict[str, str] = {}  # the id of each labelled transcript
    for room in rooms:
        said = repr([(message.text, message.labels) for message in room.messages])
        if (original := first.setdefault(said, room.id)) != room.id:
            parents.setdefault(room.id, original)
    families = []
    for room in rooms:
        line = [room.id]
        while line[-1] in parents and parents[line[-1]] not in line:
            line.append(parents[line[-1]])
        families.append(line[-1])
    distinct = sorted(set(families))
    if len(distinct) < 2:
        raise TutoriumError(
            "Holding rooms out takes two labelled rooms or more, with different ids. Add rooms."
        )
    Random(seed).shuffle(distinct)
    fold = {family: at % folds for at, family in enumerate(distinct)}
    dealt = [fold[family] for family in families]
    return [
        ([at for at, f in enumerate(dealt) if f != test], [at for at, f in enumerate(dealt) if f == test])
        for test in sorted(set(dealt))
    ]
