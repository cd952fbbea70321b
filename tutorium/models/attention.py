"""Attention over a prefix tree, plugged into transformers' own model code.

A forward pass takes one flat row of tree nodes, with no padding. Its queries go in blocks, and a block meets
only the keys that it can see, where one dense mask would compute every pair and discard most.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from tutorium.models.layers import LIKE_LLAMA
from tutorium.models.tree import PrefixTree

TREE_ATTENTION = "tutorium_tree"
PLAIN = LIKE_LLAMA | {"olmo2", "granite", "gemma"}
CPU_BLOCK, GPU_BLOCK = 128, 1024  # queries: scores that fit a core's cache, or few enough kernel launches
ROUND = 32  # keys come in multiples of this, because oneDNN compiles a kernel for every new shape

# From a layer's number, queries [nodes, key heads, group, size], keys and values [nodes, key heads, size], and
# dropout, to outputs in the shape of the queries.
Attention = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def takes_tree(config: Any) -> bool:
    """Whether every layer is plain causal attention, which is all that `tree_attention` computes."""
    kinds = set(getattr(config, "layer_types", None) or ())
    windowed = not kinds and getattr(config, "sliding_window", None)
    return config.model_type in PLAIN and kinds <= {"full_attention"} and not windowed


class Blocks:
    """The `Attention` of a tree's nodes from `start` to `stop`, given the keys and values of all its nodes."""

    def __init__(self, tree: PrefixTree, start: int, stop: int, network: Any) -> None:
        device, heads = network.device, network.config.num_key_value_heads
        size = CPU_BLOCK if device.type == "cpu" else GPU_BLOCK
        self.biases, rows = [], []
        for first in range(start, stop, size):
            visible = tree.visible(first, min(first + size, stop))
            seen = np.flatnonzero(visible.any(0))
            padding = (0, -len(seen) % ROUND)
            visible = torch.from_numpy(np.pad(visible.take(seen, axis=1), ((0, 0), padding)))
            self.biases.append(torch.where(visible.to(device), 0, -torch.inf).to(network.dtype))
            rows.append((np.pad(seen, padding) * heads + np.arange(heads)[:, None]).ravel())
        self.rows = torch.from_numpy(np.concatenate(rows)).to(device)
        self.sizes = [len(block) for block in rows]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        _, heads, _, size = query.shape
        # Whole rows of a matrix are the one selection that torch gathers, and scatters back, at memory speed.
        keys, values = (
            x.reshape(-1, size).index_select(0, self.rows).split(self.sizes) for x in (key, value)
        )
        queries = query.split([len(bias) for bias in self.biases])
        outputs = [
            attend(q.transpose(0, 1), k.view(heads, -1, size), v.view(heads, -1, size), bias, dropout)
            for q, k, v, bias in zip(queries, keys, values, self.biases, strict=True)
        ]
        return torch.cat([output.transpose(0, 1) for output in outputs])


def side_by_side(parts: Sequence[tuple[int, Attention]]) -> Attention:
    """Gives each part its count of the nodes, in turn."""
    counts, attentions = zip(*parts, strict=True)

    def attention(layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        shares = zip(attentions, query.split(counts), key.split(counts), value.split(counts), strict=True)
        return torch.cat([part(layer, *states, dropout) for part, *states in shares])

    return attention if len(parts) > 1 else attentions[0]


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, dropout: float = 0.0) -> Tensor:
    """Queries [batch, n, group, size] on keys [batch, keys, size]. The bias is [n, keys] or [batch, n, keys].

    Heads that share keys become more queries of one head, so that keys are read once and never repeated.
    """
    batch, count, group, size = query.shape
    folded = query.reshape(batch, -1, size)
    if query.is_cpu and query.dtype == torch.bfloat16 and not dropout:
        # The fused CPU kernel makes no use of bf16 instructions. Two matrix products take half its time.
        scores = torch.bmm(folded, key.mT)
        scores.detach().view(batch, count, group, -1).add_(bias.unsqueeze(-2))  # a constant has no gradient
        return torch.bmm(scores.softmax(-1), value).view(query.shape)
    mask = bias.repeat_interleave(group, -2).to(query.dtype).expand(1, batch, -1, -1)
    output = scaled_dot_product_attention(folded[None], key[None], value[None], mask, dropout, scale=1.0)
    return output.reshape(query.shape)


def tree_attention(
    module: Any,
    query: Tensor,  # [1, heads, nodes, size]
    key: Tensor,  # [1, key heads, nodes, size]
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    attention: Attention,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    query, key, value = (states.squeeze(0).transpose(0, 1) for states in (query, key, value))
    grouped = query.unflatten(1, (key.shape[1], -1)) * scaling
    return attention(module.layer_idx, grouped, key, value, dropout).reshape(1, *query.shape), None


AttentionInterface.register(TREE_ATTENTION, tree_attention)
