"""Attention over a prefix tree, plugged into transformers' own model code.

A forward pass takes one flat row of tree nodes, with no padding. Its queries go in blocks, and a block meets
only the keys that it can see, where one dense mask would compute every pair and discard most.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from tutorium.models.tree import PrefixTree

TREE_ATTENTION = "tutorium_tree"
CPU_BLOCK, GPU_BLOCK = 128, 1024  # queries: scores that fit a core's cache, or few enough kernel launches

# Takes a layer's number, keys and values. Gives the keys and values of each block.
KeySource = Callable[[int, Tensor, Tensor], Sequence[tuple[Tensor, Tensor]]]


@dataclass(frozen=True)
class Block:
    queries: int
    keys: slice | Tensor  # which nodes they meet
    bias: Tensor | None  # [queries, keys], 0 or -inf; None if they see all of those


def blocks(tree: PrefixTree, start: int, stop: int, dtype: torch.dtype, device: torch.device) -> list[Block]:
    if stop - start == 1 and tree.depths[start] == start:  # decoding along the tree's only path
        return [Block(1, slice(stop), None)]
    size = CPU_BLOCK if device.type == "cpu" else GPU_BLOCK
    made = []
    for first in range(start, stop, size):
        visible = tree.visible(first, min(first + size, stop))
        keys: slice | Tensor = slice(visible.shape[1])
        seen = visible.any(0)
        if len(visible) > size // 4 and seen.mean() < 0.8:  # enough is saved to pay for a copy
            visible, keys = visible[:, seen], torch.from_numpy(np.flatnonzero(seen)).to(device)
        bias = torch.where(torch.from_numpy(visible).to(device), 0, -torch.inf).to(dtype)
        made.append(Block(len(visible), keys, bias))
    return made


def takes_tree(config: Any) -> bool:
    """Whether every layer is plain causal attention, which is all that `tree_attention` computes."""
    kinds = set(getattr(config, "layer_types", None) or ())
    windowed = not kinds and getattr(config, "sliding_window", None)
    return config.model_type in _PLAIN and kinds <= {"full_attention"} and not windowed


_PLAIN = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2", "granite", "gemma"}


def tree_attention(
    module: Any,
    query: Tensor,  # [1, heads, nodes, size]
    key: Tensor,  # [1, key heads, nodes, size]
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    tree_blocks: Sequence[Block],
    key_source: KeySource | None = None,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    _, heads, nodes, size = query.shape
    group = heads // key.shape[1]
    # Heads that share keys become more queries of one head, so that keys are read once and never repeated.
    folded = query.unflatten(1, (-1, group)).transpose(2, 3).reshape(1, -1, nodes * group, size) * scaling
    queries = folded.split([block.queries * group for block in tree_blocks], dim=2)
    if key_source:
        met = key_source(module.layer_idx, key, value)
    else:
        met = [(select(key, block.keys), select(value, block.keys)) for block in tree_blocks]
    outputs = [
        _attend(asking, keys, values, block.bias, group, dropout)
        for asking, (keys, values), block in zip(queries, met, tree_blocks, strict=True)
    ]
    joined = torch.cat(outputs, dim=2).unflatten(2, (nodes, group))
    return joined.transpose(1, 2).reshape(1, nodes, heads, size), None


def select(states: Tensor, nodes: slice | Tensor) -> Tensor:
    return states[..., nodes, :] if isinstance(nodes, slice) else states.index_select(-2, nodes)


def _attend(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, group: int, dropout: float
) -> Tensor:
    if bias is not None and len(bias) > 8 and query.is_cpu and query.dtype == torch.bfloat16 and not dropout:
        # The fused CPU kernel makes no use of bf16 instructions. Two matrix products take half its time.
        scores = (query @ key.mT).unflatten(2, (-1, group)) + bias[:, None]
        return scores.softmax(-1).flatten(2, 3) @ value
    mask = None if bias is None else bias.repeat_interleave(group, 0).to(query.dtype)
    return scaled_dot_product_attention(query, key, value, mask, dropout, scale=1.0)


AttentionInterface.register(TREE_ATTENTION, tree_attention)
