"""Continuous batching: every stream's new tokens go through the network together, each of them once."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tutorium.models.attention import Block, blocks, select
from tutorium.models.cache import Cache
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

    async def read(self, ids: Sequence[int]) -> Tensor:
        """Go on through `ids`. Gives the logits of the token after them."""
        tree = self.cache.tree
        path = tree.add(ids[:-1], self.node)
        # Logits aren't cached, so the last token is always computed anew.
        self.node = tree.append(ids[-1], path[-1] if path else self.node)
        logits = self.cache.waiting[self.node] = asyncio.get_running_loop().create_future()
        self.engine.scheduler.wake()
        return await logits


class Engine:
    def __init__(self, network: Any, budget: int, scheduler: Scheduler) -> None:
        self.network, self.budget, self.scheduler = network, budget, scheduler
        self.device, self.dtype = network.device, network.dtype
        self.caches: dict[Stream, Cache] = {}  # least recently used first
        self._spare = Cache(network)  # the last one released: the next stream may share its prefix
        self._stepped = asyncio.Event()
        scheduler.engines.append(self)

    @asynccontextmanager
    async def reader(self, stream: Stream, ids: Sequence[int]) -> AsyncIterator[Reader]:
        """A reader at the start of the stream's cache, made ready for a prompt of `ids`."""
        while stream not in self.caches and self.waiting() and not self._evict():
            await self._stepped.wait()
        cache = self.caches.pop(stream) if stream in self.caches else Cache(self.network)
        self.caches[stream] = cache
        cache.readers += 1
        try:
            async with cache.seeding:
                if not cache.tree:
                    cache.keep(ids[:-1], await self._donor(ids))
                elif cache.readers == 1:
                    cache.keep(ids[:-1], cache)
            cached = len(cache.tree.match(ids[:-1]))
            stream.usage.cached += cached
            stream.usage.read += len(ids) - cached
            yield Reader(self, cache)
        finally:
            cache.readers -= 1
            if not cache.readers:
                cache.waiting.clear()  # those of cancelled requests

    def release(self, stream: Stream) -> None:
        self._spare = self.caches.pop(stream, self._spare)

    def close(self) -> None:
        self.scheduler.engines.remove(self)  # a cycle that would keep the weights in memory

    def waiting(self) -> int:
        return sum(len(cache.waiting) for cache in self.caches.values())

    def step(self) -> None:
        """One forward pass. Short requests go first, so that reading a long prompt holds up no writing."""
        room = CPU_STEP if self.device.type == "cpu" else GPU_STEP
        spans = []
        for cache in sorted(self.caches.values(), key=lambda cache: len(cache.tree) - cache.computed):
            if cache.waiting and (count := min(len(cache.tree) - cache.computed, room)):
                spans.append((cache, cache.computed, cache.computed + count))
                room -= count
        try:
            self._forward(spans)
        except Exception as error:  # out of memory, say: it belongs to the requests, which someone awaits
            for cache, _, _ in spans:
                while cache.waiting:
                    if not (logits := cache.waiting.popitem()[1]).done():
                        logits.set_exception(error)
        self._evict()
        self._stepped.set()
        self._stepped.clear()

    @torch.inference_mode()
    def _forward(self, spans: list[tuple[Cache, int, int]]) -> None:
        tokens: list[int] = []
        depths: list[int] = []
        wanted: list[tuple[int, Cache, int]] = []
        parts: list[Block] = []
        slots, held = [], []  # views made once here, rather than in every layer
        for cache, start, stop in spans:
            cache.reserve(stop)
            wanted += [(len(tokens) + node - start, cache, node) for node in cache.waiting if node < stop]
            tokens += cache.tree.tokens[start:stop]
            depths += cache.tree.depths[start:stop]
            slots.append(cache.states[..., start:stop, :].unbind())
            for block in blocks(cache.tree, start, stop, self.dtype, self.device):
                parts.append(block)
                whole = isinstance(block.keys, slice)
                states = select(cache.states, block.keys) if whole else cache.states
                held.append((states[:, 0].unbind(), states[:, 1].unbind(), None if whole else block.keys))
        lengths = [stop - start for _, start, stop in spans]

        def key_source(layer: int, key: Tensor, value: Tensor) -> list[tuple[Tensor, Tensor]]:
            for slot, new in zip(slots, torch.stack([key, value]).split(lengths, dim=-2), strict=True):
                slot[layer].copy_(new)
            return [
                (keys[layer], values[layer])
                if nodes is None
                else (select(keys[layer], nodes), select(values[layer], nodes))
                for keys, values, nodes in held
            ]

        logits = self.network(
            input_ids=torch.tensor([tokens], device=self.device),
            position_ids=torch.tensor([depths], device=self.device),
            logits_to_keep=torch.tensor([row for row, _, _ in wanted] or [0], device=self.device),
            use_cache=False,
            tree_blocks=parts,
            key_source=key_source,
        ).logits[0]
        for cache, _, stop in spans:
            cache.computed = stop
        for (_, cache, node), row in zip(wanted, logits.float().cpu(), strict=False):
            if not (waiting := cache.waiting.pop(node)).done():
                waiting.set_result(row)

    async def _donor(self, ids: Sequence[int]) -> Cache:
        """The cache that shares the most with `ids`, once it has computed that much."""
        donor = max([self._spare, *self.caches.values()], key=lambda cache: len(cache.tree.match(ids)))
        while donor.waiting and len(donor.tree.match(ids)) - len(donor.shared(ids)) > WORTH_WAITING:
            await self._stepped.wait()
        return donor

    def _evict(self) -> bool:
        """Drop idle caches until the rest fit the budget. False if those in use exceed it by themselves."""
        used = sum(cache.states.nbytes for cache in self.caches.values())
        for stream in [stream for stream, cache in self.caches.items() if not cache.readers]:
            if used > self.budget:
                used -= self.caches.pop(stream).states.nbytes
        return used <= self.budget
