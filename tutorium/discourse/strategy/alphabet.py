"""What a model observes: single events, and adjacency pairs joined into one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

from pydantic import BaseModel
from scipy.stats import hypergeom

from tutorium.discourse.strategy.sequences import Dialogue, Event

SIGNIFICANCE = 0.05


class Alphabet(BaseModel):
    symbols: list[str]
    pairs: list[tuple[str, str]]  # the most significant first

    @classmethod
    def of(cls, dialogues: Sequence[Dialogue], join: bool) -> Self:
        symbols = sorted({event.symbol for dialogue in dialogues for event in dialogue})
        return cls(symbols=symbols, pairs=significant_pairs(dialogues) if join else [])

    @cached_property
    def index(self) -> dict[tuple[str, ...], int]:
        """Each observation's number. The single symbols come first, in order."""
        return {seen: at for at, seen in enumerate([*((symbol,) for symbol in self.symbols), *self.pairs])}

    def joins(self, first: Event, second: Event) -> bool:
        return first.subtask == second.subtask and (first.symbol, second.symbol) in self.index

    def encode(self, dialogue: Dialogue) -> Iterator[tuple[int, str]]:
        """Observations with their subtasks. Pairs join from the left, so what comes later undoes none."""
        at = 0
        while at < len(dialogue):
            width = 2 if at + 1 < len(dialogue) and self.joins(dialogue[at], dialogue[at + 1]) else 1
            yield self.index[tuple(event.symbol for event in dialogue[at : at + width])], dialogue[at].subtask
            at += width


def significant_pairs(dialogues: Sequence[Dialogue]) -> list[tuple[str, str]]:
    """Pairs whose second event follows the first more often than it follows others.

    The test is Fisher's, which holds for rare acts too, with Bonferroni's correction for the pairs tried.
    """
    together = Counter((a.symbol, b.symbol) for dialogue in dialogues for a, b in pairwise(dialogue))
    firsts: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for (first, second), count in together.items():
        firsts[first] += count
        seconds[second] += count
    total = together.total()
    chances = {
        (first, second): hypergeom.sf(count - 1, total, firsts[first], seconds[second])
        for (first, second), count in together.items()
        if count * total > firsts[first] * seconds[second]
    }
    significant = [pair for pair, chance in chances.items() if chance * len(together) < SIGNIFICANCE]
    return sorted(significant, key=chances.__getitem__)
