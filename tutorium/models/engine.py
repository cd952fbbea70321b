"""Continuous batching: every stream's new tokens go through the network together, each of them once."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tutorium.models.attention import side_by_side
from tutorium.models.cache import Cache
from tutorium.models.desks import Desks, Seat
from tutorium.models.model import Stream
from tutorium.models.tree import ROOT

CPU_STEP, GPU_STEP = 768, 8192  # tokens in one forward pass
WORTH_WAITING = 32  # tokens of a prefix that another stream is about to compute


class Scheduler:
    """Steps whichever engine has the most requests waiting, so that the tutor's and the students' both batch.

    Steps run on the event loop, between the agents' turns. That makes batches, and so results, repeatable.
    """

    def __init__(self) -> None:
        self.engines: list[Engine] = []
        self._task: asyncio.Task[None] | None = None

    def wake(self) -> None:
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while True:
            for _ in range(8):  # let the agents that the last step woke make their next requests
                await asyncio.sleep(0)
            engine = max(self.engines, key=Engine.waiting, default=None)
            if not engine or not engine.waiting():
                return
            engine.step()


@dataclass
class Reader:
    """One request's place in a cache."""

    engine: "Engine"
    cache: Cache
    node: int = ROOT
    seat: Seat | None = None
    crowded_out: bool = False  # the budget had no room for a seat

    async def read(self, ids: Sequence[int]) -> Tensor:
        """Go on through `ids`. Gives the logits of the token after them."""
        tree = self.cache.tree
        path = tree.add(ids[:-1], self.node)
        # Logits aren't cached, so the last token is always computed anew.
        self.node = tree.append(ids[-1], path[-1] if path else self.node)
        logits = self.cache.waiting[self.node] = asyncio.get_running_loop().create_future()
        self.engine.scheduler.wake()
        return await logits

    async def write(self, token: int) -> Tensor:
        """`read` for a token that was sampled. A request that comes to this stays here, so it takes a seat."""
        if not self.seat and not self.crowded_out:
            states = self.cache.states_of(self.cache.tree.path(self.node))
            self.seat = self.engine.desks.seat(states, self.engine.make_room)
            self.crowded_out = not self.seat
        if not self.seat:
            return await self.read([token])
        if self.seat.length == (desk := self.seat.desk).width:
            count, width = desk.size_for(self.seat.length, newcomers=0)
            # The taken seats widen in any case, since what they have written is nowhere else.
            desk.resize(count if self.engine.make_room(desk.cost(count, width)) else len(desk.seats), width)
        self.seat.token, self.seat.logits = token, asyncio.get_running_loop().create_future()
        self.engine.scheduler.wake()
        logits = await self.seat.logits
        self.seat.length += 1
        return logits


class Engine:
    def __init__(self, network: Any, budget: int, scheduler: Scheduler) -> None:
        self.network, self.budget, self.scheduler = network, budget, scheduler
        self.desks = Desks()
        self.caches: dict[Stream, Cache] = {}  # least recently used first
        self._spare = Cache(network)  # the last one released: the next stream may share its prefix
        self._changed = asyncio.Event()  # after a step, and when a request leaves
        scheduler.engines.append(self)

    @asynccontextmanager
    async def reader(self, stream: Stream, ids: Sequence[int]) -> AsyncIterator[Reader]:
        """A reader at the start of the stream's cache, made ready for a prompt of `ids`."""
        while stream not in self.caches and self.waiting() and not self.make_room():
            await self._changed.wait()
        cache = self.caches.pop(stream) if stream in self.caches else Cache(self.network)
        self.caches[stream] = cache
        cache.readers += 1
        reader = Reader(self, cache)
        try:
            async with cache.seeding:
                if not cache.tree:
                    cache.keep(ids[:-1], await self._donor(ids))
                elif cache.readers == 1:
                    cache.keep(ids[:-1], cache)
            cached = len(cache.tree.match(ids[:-1]))
            stream.usage.cached += cached
            stream.usage.read += len(ids) - cached
            yield reader
        finally:
            if reader.seat:
                reader.seat.desk.leave(reader.seat)
            cache.readers -= 1
            if not cache.readers:
                cache.waiting.clear()  # those of cancelled requests
            self._announce()

    def release(self, stream: Stream) -> None:
        self._spare = self.caches.pop(stream, self._spare)

    def close(self) -> None:
        self.scheduler.engines.remove(self)  # a cycle that would keep the weights in memory

    def waiting(self) -> int:
        writing = sum(len(desk.seats) for desk in self.desks)
        return writing + sum(len(cache.waiting) for cache in self.caches.values())

    def make_room(self, extra: int = 0) -> bool:
        """Drop idle caches until `extra` more bytes fit the budget. False if what is in use leaves too few."""
        spare = self.budget - extra - sum(cache.states.nbytes for cache in self.caches.values())
        if spare < self.desks.nbytes and not extra:
            self.desks.shrink()
        spare -= self.desks.nbytes
        for stream in [stream for stream, cache in self.caches.items() if not cache.readers]:
            if spare < 0:
                spare += self.caches.pop(stream).states.nbytes
        return spare >= 0

    def step(self) -> None:
        """One forward pass. Short requests go first, so that reading a long prompt holds up no writing."""
        room = CPU_STEP if self.network.device.type == "cpu" else GPU_STEP
        stops = {}
        for cache in sorted(self.caches.values(), key=lambda cache: len(cache.tree) - cache.computed):
            if cache.waiting and (count := min(len(cache.tree) - cache.computed, room)):
                stops[cache] = cache.computed + count
                room -= count
        try:
            self._forward(stops)
        except Exception as error:  # out of memory, say: it belongs to the requests, which someone awaits
            asked = [seat.logits for desk in self.desks for seat in desk.seats]
            asked += [cache.waiting.pop(node) for cache in stops for node in list(cache.waiting)]
            for logits in asked:
                if logits and not logits.done():
                    logits.set_exception(error)
        self.make_room()
        self._announce()

    @torch.inference_mode()
    def _forward(self, stops: dict[Cache, int]) -> None:
        seats = [seat for desk in self.desks for seat in desk.seats]
        tokens, depths = [seat.token for seat in seats], [seat.length for seat in seats]
        wanted = {row: seat.logits for row, seat in enumerate(seats)}
        parts = [(len(desk.seats), desk.attention()) for desk in self.desks if desk.seats]
        for cache, stop in stops.items():
            start = cache.computed
            wanted |= {
                len(tokens) + node - start: asked for node, asked in cache.waiting.items() if node < stop
            }
            tokens += cache.tree.tokens[start:stop]
            depths += cache.tree.depths[start:stop]
            parts.append((stop - start, cache.attention(stop)))
        device = self.network.device
        logits = self.network(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([depths], device=device),
            logits_to_keep=torch.tensor(list(wanted) or [0], device=device),
            use_cache=False,
            attention=side_by_side(parts),
        ).logits[0]
        logits = logits.float().cpu()  # where a GPU reports its errors, so before any request is struck off
        for cache, stop in stops.items():
            cache.computed = stop
            cache.waiting = {node: asked for node, asked in cache.waiting.items() if node >= stop}
        for asked, row in zip(wanted.values(), logits, strict=False):
            if asked and not asked.done():
                asked.set_result(row)

    async def _donor(self, ids: Sequence[int]) -> Cache:
        """The cache that shares the most with `ids`, once it has computed that much."""
        donor = max([self._spare, *self.caches.values()], key=lambda cache: len(cache.tree.match(ids)))
        while donor.waiting and len(donor.tree.match(ids)) - len(donor.shared(ids)) > WORTH_WAITING:
            await self._changed.wait()
        return donor

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
