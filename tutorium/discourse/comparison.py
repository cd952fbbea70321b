"""Setting one corpus's talk beside another's: distributions of moves and acts, and how far apart they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from scipy.spatial.distance import jensenshannon

from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.discourse.acts.settings import CLUSTER
from tutorium.discourse.labels import maker_of
from tutorium.discourse.moves.scheme import LABEL, PREDICTED
from tutorium.room import Room

# The labels that can stand for each thing. A model's come first, for one model can label both corpora alike.
MOVE_LABELS = (PREDICTED, LABEL)
ACT_LABELS = (CLUSTER, "act")
KEPT_MESSAGES = 10_000


class Tally:
    """What a report needs of a corpus's talk, gathered a room at a time in bounded memory."""

    def __init__(self) -> None:
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by label and role
        self.makers: dict[str, set[str]] = defaultdict(set)  # by label
        self.rooms: list[Room] = []  # the first ones, for a strategy model
        self._kept = 0

    @classmethod
    def of(cls, rooms: Rooms) -> Self:
        tally = cls()
        for room in read_rooms(rooms):
            tally.add(room)
        return tally

    def add(self, room: Room) -> None:
        for name in (*MOVE_LABELS, *ACT_LABELS):
            for message in room.messages:
                if value := message.labels.get(name):
                    self.counts[name, message.role][value] += 1
                    self.makers[name].add(maker_of(room, name))
        if self._kept < KEPT_MESSAGES:
            self.rooms.append(room)
            self._kept += len(room.messages)


@dataclass(frozen=True)
class Distribution:
    role: str
    shares: list[dict[str, float]]  # in percent, for the corpus and then for the other, if it can be compared
    makers: list[str]  # of the labels in each
    distance: float | None  # Jensen-Shannon, from 0 (the same) to 1 (nothing in common)


def distributions(names: Sequence[str], tally: Tally, other: Tally | None = None) -> Iterator[Distribution]:
    """For each role, the shares of the first of `names` that the corpus has, beside the other corpus's."""
    tallies = [tally, other] if other else [tally]
    for role in ("tutor", "student"):
        offered = [[name for name in names if (name, role) in each.counts] for each in tallies]
        if not offered[0]:
            continue
        chosen = _comparable(offered, tallies)
        counts = [each.counts[name, role] for name, each in zip(chosen, tallies, strict=False)]
        values = sorted(set().union(*counts), key=lambda value: (_number(value), value))
        shares = [{value: 100 * count[value] / count.total() for value in values} for count in counts]
        makers = [", ".join(sorted(each.makers[name])) for name, each in zip(chosen, tallies, strict=False)]
        rows = [list(share.values()) for share in shares]
        yield Distribution(role, shares, makers, float(jensenshannon(*rows, base=2)) if rows[1:] else None)


def _comparable(offered: Sequence[list[str]], tallies: Sequence[Tally]) -> list[str]:
    """The label to read in each corpus, or in the first alone if none means the same in both."""
    for name in offered[0] if len(offered) > 1 else ():
        # Two models' clusters have the same names, and nothing else in common.
        if name in offered[1] and (name != CLUSTER or tallies[0].makers[name] == tallies[1].makers[name]):
            return [name, name]
    firsts = [names[0] for names in offered if names]
    return firsts if set(firsts) <= set(MOVE_LABELS) else firsts[:1]


def _number(value: str) -> int:
    return int("".join(filter(str.isdecimal, value))[:9] or 0)  # so that c2 comes before c10
