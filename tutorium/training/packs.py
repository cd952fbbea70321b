"""Packs: the rows of one room that go through the network together, as one prefix tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutorium.datasets.examples import examples
from tutorium.datasets.pairs import pairs
from tutorium.errors import TutoriumError
from tutorium.models.model import Chat
from tutorium.models.tokens import ChatTokenizer, shared_length
from tutorium.prompts.prompts import Prompts
from tutorium.room import Room
from tutorium.training.settings import TrainSettings


class Row(NamedTuple):
    ids: list[int]
    start: int  # of the tokens that are trained on
    weight: float = 1.0


Item = Sequence[Row]  # an example's one row, or a pair's chosen and rejected rows


@dataclass(frozen=True)
class Pack:
    """Each row is stored as what it adds to the row before it, or a corpus would take ten times the memory."""

    stored: list[tuple[int, NDArray[np.int32], int, float]]
    items: int

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Pack":
        stored = []
        before: list[int] = []
        for row in (row for item in items for row in item):
            shared = shared_length(before, row.ids)
            stored.append((shared, np.array(row.ids[shared:], dtype=np.int32), row.start, row.weight))
            before = row.ids
        return cls(stored, len(items))

    def rows(self) -> Iterator[Row]:
        ids: list[int] = []
        for shared, added, start, weight in self.stored:
            ids = ids[:shared] + added.tolist()
            yield Row(ids, start, weight)

    @property
    def tokens(self) -> int:
        return sum(len(added) for _, added, _, _ in self.stored)

    @property
    def row_tokens(self) -> int:
        """What the same rows would take apart."""
        return sum(shared + len(added) for shared, added, _, _ in self.stored)


@dataclass(frozen=True)
class Packer:
    prompts: Prompts
    tokens: ChatTokenizer
    settings: TrainSettings
    most_items: int  # in a pack

    def packs(self, phase: str, rooms: Iterable[Room]) -> list[Pack]:
        streams = self._examples if phase == "sft" else self._pairs
        return [pack for room in rooms for items in streams(room) for pack in self._split(items)]

    def _examples(self, room: Room) -> Iterator[list[Item]]:
        """The tutor's examples and the students' share no prefix, so each are a list of their own."""
        weights = self.settings.weights.model_dump()
        wanted = [
            example for example in examples(room, self.prompts, self.settings.role) if weights[example.kind]
        ]
        for _, group in groupby(wanted, key=lambda example: example.kind == "student"):
            stream = list(group)
            rows = self._rows(room, [example.chat for example in stream])
            yield [
                [Row(row.ids, 1 if self.settings.train_on_prompt else row.start, weights[example.kind])]
                for example, row in zip(stream, rows, strict=True)
            ]

    def _pairs(self, room: Room) -> Iterator[list[Item]]:
        found = pairs(room, self.prompts, self.settings.pairs, self.settings.seed)
        rows = self._rows(room, [chat for pair in found for chat in (pair.chosen, pair.rejected)])
        yield [rows[at : at + 2] for at in range(0, len(rows), 2)]

    def _rows(self, room: Room, chats: Sequence[Chat]) -> list[Row]:
        rows = [Row(ids, start) for ids, start in self.tokens.examples(chats)]
        if (longest := max((len(row.ids) for row in rows), default=0)) > self.prompts.window:
            raise TutoriumError(
                f"Room {room.id} has an example of {longest} tokens, even without its earlier messages, and the "
                f"window is {self.prompts.window}. Raise --window, or leave the room out."
            )
        return rows

    def _split(self, items: Sequence[Item]) -> Iterator[Pack]:
        """Halve until each part fits. A prefix that is long by itself leaves some room for branches."""
        if not items:
            return
        pack, longest = Pack.of(items), max(len(row.ids) for item in items for row in item)
        parts = ceil(len(items) / self.most_items)
        if parts == 1 and (len(items) == 1 or pack.tokens <= max(self.settings.pack_tokens, 1.25 * longest)):
            yield pack
            return
        size = ceil(len(items) / max(parts, 2))
        for first in range(0, len(items), size):
            yield from self._split(items[first : first + size])
