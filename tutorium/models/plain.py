"""The engine for an architecture that can't take a prefix tree: one request at a time, nothing shared."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tutorium.models.model import Stream


@dataclass
class PlainReader:
    network: Any
    cache: Any = None

    async def read(self, ids: Sequence[int]) -> Tensor:
        with torch.no_grad():
            inputs = torch.tensor([ids], device=self.network.device)
            output = self.network(input_ids=inputs, cache=self.cache, use_cache=True, logits_to_keep=1)
        self.cache = output.cache
        return output.logits[0, -1].float().cpu()

    async def write(self, token: int) -> Tensor:
        return await self.read([token])


@dataclass
class PlainEngine:
    network: Any

    @asynccontextmanager
    async def reader(self, stream: Stream, ids: Sequence[int]) -> AsyncIterator[PlainReader]:
        stream.usage.read += len(ids)
        yield PlainReader(self.network)

    def release(self, stream: Stream) -> None:
        pass

    def close(self) -> None:
        pass
