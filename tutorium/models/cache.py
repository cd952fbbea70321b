"""The keys and values of what a stream has read, kept as a prefix tree in one buffer."""

import asyncio
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tutorium.models.attention import Attention, Blocks
from tutorium.models.tree import PrefixTree

GROWTH = 256  # nodes


class Cache:
    def __init__(self, network: Any) -> None:
        config = network.config
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        shape = (config.num_hidden_layers, 2, 0, config.num_key_value_heads, size)  # nodes are the third axis
        self.network, self.states = network, torch.empty(shape, dtype=network.dtype, device=network.device)
        self.tree = PrefixTree()
        self.computed = 0  # the nodes before this one have their states
        self.readers = 0  # while there are any, nodes keep their numbers
        self.waiting: dict[int, asyncio.Future[Tensor]] = {}  # for the logits after a node
        self.seeding = asyncio.Lock()

    def reserve(self, nodes: int) -> None:
        old = self.states
        if nodes > old.shape[2]:
            self.states = old.new_empty(*old.shape[:2], nodes + GROWTH, *old.shape[3:])
            self.states[:, :, : self.computed] = old[:, :, : self.computed]

    def states_of(self, nodes: Sequence[int]) -> Tensor:
        """For nodes in rising order. Those that are the buffer's start need no copy."""
        if nodes[-1] == len(nodes) - 1:
            return self.states[:, :, : len(nodes)]
        return self.states.index_select(2, torch.tensor(nodes, device=self.states.device))

    def attention(self, stop: int) -> Attention:
        """For the nodes that are not yet computed, up to `stop`. It stores their states on the way."""
        self.reserve(stop)
        start, blocks = self.computed, Blocks(self.tree, self.computed, stop, self.network)
        keys, values = self.states[:, 0].unbind(), self.states[:, 1].unbind()

        def attention(layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
            keys[layer][start:stop], values[layer][start:stop] = key, value
            return blocks(layer, query, keys[layer], values[layer], dropout)

        return attention

    def shared(self, ids: Sequence[int]) -> list[int]:
        """The computed nodes of the longest prefix of `ids`."""
        return [node for node in self.tree.match(ids) if node < self.computed]

    @torch.inference_mode()
    def keep(self, ids: Sequence[int], source: "Cache") -> None:
        """Hold just the prefix of `ids` that `source` has computed. The source may be this cache."""
        nodes = source.shared(ids)
        in_place = sum(at == node for at, node in enumerate(nodes)) if source is self else 0
        self.reserve(len(nodes))
        if moved := nodes[in_place:]:
            self.states[:, :, in_place : len(nodes)] = source.states_of(moved)
        self.tree.truncate(in_place)
        self.tree.add(ids[: len(nodes)])
        self.computed = len(nodes)
