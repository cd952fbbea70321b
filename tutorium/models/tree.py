"""Token sequences merged on their common prefixes, so that a shared token is computed once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

ROOT = -1


class PrefixTree:
    """Nodes are numbered as they are added, so a parent always comes before its children."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []  # a node's position id
        self._runs: list[int] = []  # where the unbroken run of ancestors that ends in each node starts
        self._children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def match(self, ids: Sequence[int], under: int = ROOT) -> list[int]:
        """The nodes of the longest prefix of `ids` that the tree holds."""
        nodes, children = [], self._children
        for token in ids:
            if (under := children.get((under, token), ROOT)) == ROOT:
                break
            nodes.append(under)
        return nodes

    def add(self, ids: Sequence[int], under: int = ROOT) -> list[int]:
        """The nodes of `ids`, adding those that are missing."""
        nodes = self.match(ids, under)
        for token in ids[len(nodes) :]:
            nodes.append(self.append(token, nodes[-1] if nodes else under))
        return nodes

    def append(self, token: int, under: int) -> int:
        node = len(self.tokens)
        self.tokens.append(token)
        self.parents.append(under)
        self.depths.append(0 if under == ROOT else self.depths[under] + 1)
        self._runs.append(self._runs[under] if 0 <= under == node - 1 else node)
        self._children.setdefault((under, token), node)
        return node

    def path(self, node: int) -> list[int]:
        """The node's ancestors, and then itself."""
        nodes: list[int] = []
        while node != ROOT:
            nodes[:0] = range(self._runs[node], node + 1)
            node = self.parents[self._runs[node]]
        return nodes

    def truncate(self, length: int) -> None:
        for node in range(length, len(self)):
            if self._children.get(key := (self.parents[node], self.tokens[node])) == node:
                del self._children[key]
        del self.tokens[length:], self.parents[length:], self.depths[length:], self._runs[length:]

    def visible(self, start: int, stop: int) -> NDArray[np.bool_]:
        """[stop - start, stop]: each of these nodes sees itself and its ancestors."""
        mask = np.zeros((stop - start, stop), dtype=bool)
        for row, node in zip(mask, range(start, stop), strict=True):
            if self.parents[node] >= start:
                row[:] = mask[self.parents[node] - start]
                row[node] = True
            else:
                row[self.path(node)] = True
        return mask
