"""Requests that are writing sit side by side in one buffer, so that one matrix product attends for them all.

A stream's cache is a buffer of its own, and attending to each in turn takes more than twice as long.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tutorium.models.attention import ROUND, Attention, attend

HEADROOM = 48  # tokens, which is enough for most messages
SLACK = 1.5  # a desk's width may differ this much from a request's need, before a second desk is the cheaper


@dataclass(eq=False)
class Seat:
    desk: "Desk"
    length: int  # tokens whose keys and values are here
    token: int = 0  # the one that follows them
    logits: asyncio.Future[Tensor] | None = None


class Desk:
    def __init__(self, like: Tensor) -> None:
        layers, _, _, heads, size = like.shape
        self.states = like.new_empty(layers, 2, 0, heads, 0, size)  # seats are the third axis
        self.token_bytes = layers * 2 * heads * size * like.itemsize
        self.seats: list[Seat] = []  # the taken ones come first

    @property
    def width(self) -> int:
        return self.states.shape[4]

    def size_for(self, length: int, newcomers: int) -> tuple[int, int]:
        """The seats and the width that it needs for so many more requests, and for one of that length."""
        count, needed = self.states.shape[2], length + HEADROOM
        count = count if len(self.seats) + newcomers <= count else max(2 * count, 1)
        return count, self.width if needed <= self.width else (needed * 9 // 8 // ROUND + 1) * ROUND

    def cost(self, count: int, width: int) -> int:
        """The bytes that `resize` would add."""
        return count * width * self.token_bytes - self.states.nbytes

    @torch.inference_mode()
    def resize(self, count: int, width: int) -> None:
        if (count, width) != (self.states.shape[2], self.width):
            old, taken = self.states, len(self.seats)
            self.states = old.new_empty(*old.shape[:2], count, old.shape[3], width, old.shape[5])
            self.states[:, :, :taken, :, : old.shape[4]] = old[:, :, :taken]
            self.states[:, :, :taken, :, old.shape[4] :] = 0

    @torch.inference_mode()
    def sit(self, states: Tensor) -> Seat:
        self.seats.append(seat := Seat(self, states.shape[2]))
        place = self.states[:, :, len(self.seats) - 1]
        place[:, :, :, : seat.length] = states.transpose(2, 3)
        place[:, :, :, seat.length :] = 0  # masked, but a stray NaN would still spread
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

    def seat(self, states: Tensor, make_room: Callable[[int], bool]) -> Seat | None:
        """One that holds a copy of `states`, which are [layers, 2, tokens, heads, size], if the budget allows."""
        needed = states.shape[2] + HEADROOM
        fitting = (desk for desk in self if needed / SLACK <= desk.width <= needed * SLACK + HEADROOM)
        desk = max(fitting, key=lambda desk: len(desk.seats), default=None) or Desk(states)
        size = desk.size_for(states.shape[2], newcomers=1)
        if desk.cost(*size) and not make_room(desk.cost(*size)):
            return None
        self[:] = [*(other for other in self if other.seats and other is not desk), desk]
        desk.resize(*size)
        return desk.sit(states)

    def shrink(self) -> None:
        self[:] = [desk for desk in self if desk.seats]
        for desk in self:
            if len(desk.seats) <= desk.states.shape[2] // 2:
                desk.resize(len(desk.seats), desk.width)
