"""Requests that are writing sit side by side in one buffer, so that one matrix product attends for them all.

A stream's cache is a buffer of its own, and attending to each in turn takes more than twice as long.
"""

import asyncio
from dataclasses import dataclass

import torch
from torch import Tensor

from tutorium.models.attention import ROUND, Attention, attend

HEADROOM = 48  # tokens, which is enough for most messages
SLACK = 1.5  # a desk may be this much wider than a request needs, before a second desk is the cheaper


@dataclass(eq=False)
class Seat:
    desk: "Desk"
    length: int  # tokens whose keys and values are here
    token: int = 0  # the one that follows them
    logits: asyncio.Future[Tensor] | None = None

    def states(self) -> Tensor:
        """As a cache holds them: [layers, 2, tokens, heads, size]."""
        return self.desk.states[:, :, self.desk.seats.index(self), :, : self.length].transpose(2, 3)


class Desk:
    def __init__(self, like: Tensor, width: int) -> None:
        layers, _, _, heads, size = like.shape
        self.states = like.new_empty(layers, 2, 0, heads, width, size)  # seats are the third axis
        self.width, self.seat_bytes = width, layers * 2 * heads * width * size * like.itemsize
        self.seats: list[Seat] = []  # the taken ones come first

    def extra_seats(self) -> int:
        """How many it must gain for one more request."""
        return max(len(self.seats), 1) if len(self.seats) == self.states.shape[2] else 0

    @torch.inference_mode()
    def resize(self, count: int) -> None:
        old, taken = self.states, len(self.seats)
        self.states = old.new_empty(*old.shape[:2], count, *old.shape[3:])
        self.states[:, :, :taken] = old[:, :, :taken]

    @torch.inference_mode()
    def sit(self, states: Tensor) -> Seat:
        place = len(self.seats)
        if extra := self.extra_seats():
            self.resize(place + extra)
        self.seats.append(seat := Seat(self, states.shape[2]))
        seat.states().copy_(states)
        self.states[:, :, place, :, seat.length :] = 0  # masked, but a stray NaN would still spread
        return seat

    @torch.inference_mode()
    def leave(self, seat: Seat) -> None:
        place, last = self.seats.index(seat), self.seats.pop()
        if last is not seat:
            self.seats[place] = last
            self.states[:, :, place] = self.states[:, :, len(self.seats)]

    def attention(self) -> Attention:
        """For the next token of every seat."""
        _, _, _, heads, width, size = self.states.shape
        device, taken = self.states.device, self.states[:, :, : len(self.seats)].flatten(2, 3)
        lengths = torch.tensor([seat.length for seat in self.seats], device=device).repeat_interleave(heads)
        places = torch.arange(len(lengths), device=device) * width + lengths
        hidden = torch.arange(width, device=device) > lengths[:, None, None]
        bias = torch.where(hidden, -torch.inf, 0).to(taken.dtype)
        keys, values = taken[:, 0].unbind(), taken[:, 1].unbind()

        def attention(layer: int, query: Tensor, key: Tensor, value: Tensor, _: float) -> Tensor:
            keys[layer].view(-1, size).index_copy_(0, places, key.reshape(-1, size))
            values[layer].view(-1, size).index_copy_(0, places, value.reshape(-1, size))
            asking = query.reshape(len(lengths), 1, -1, size)
            return attend(asking, keys[layer], values[layer], bias).view(query.shape)

        return attention


class Desks(list[Desk]):
    @property
    def nbytes(self) -> int:
        return sum(desk.states.nbytes for desk in self)

    def cost(self, states: Tensor) -> int:
        """The bytes that `seat` would add."""
        desk = self._suiting(states)
        return desk.extra_seats() * desk.seat_bytes

    def seat(self, states: Tensor) -> Seat:
        """One that holds a copy of `states`."""
        if (desk := self._suiting(states)) not in self:
            self[:] = [*(other for other in self if other.seats), desk]
        return desk.sit(states)

    def shrink(self) -> None:
        self[:] = [desk for desk in self if desk.seats]
        for desk in self:
            if len(desk.seats) <= desk.states.shape[2] // 2:
                desk.resize(len(desk.seats))

    def _suiting(self, states: Tensor) -> Desk:
        needed = states.shape[2] + HEADROOM
        fitting = (desk for desk in self if needed <= desk.width <= needed * SLACK + HEADROOM)
        return next(fitting, None) or Desk(states, (needed * 9 // 8 // ROUND + 1) * ROUND)
