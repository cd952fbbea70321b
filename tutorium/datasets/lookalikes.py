"""Finding near-duplicates in linear time: MinHash bands propose pairs, and their exact overlap decides."""

import math
import re
from array import array
from collections.abc import Iterable
from zlib import crc32

import numpy as np

BANDS = 20
BAND_HIT = 0.25  # the least chance that a pair at the threshold shares a given band: 0.3% share none
BUCKET = 8  # a crowded band keeps only its latest entries, so that the work per item is bounded
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")  # Chinese and Japanese have no spaces


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


class Lookalikes:
    """Sets of features, numbered as they are added, that can be searched by Jaccard similarity.

    `slack` is added to the size of the union, so that small sets need a larger share in common.
    """

    def __init__(self, threshold: float, slack: int = 0) -> None:
        self.threshold, self.slack = threshold, slack
        rows = max(1, int(math.log(BAND_HIT) / math.log(min(threshold, 0.9))))
        self._multipliers = np.random.default_rng(0).integers(2**64, size=(BANDS, rows, 1), dtype=np.uint64)
        self._sets: list[array[int]] = []
        self._buckets: dict[int, tuple[int, ...]] = {}

    def add(self, features: Iterable[str]) -> list[int]:
        """Add a set, and give the numbers of earlier ones that are like it. An empty set is like none."""
        mine = {crc32(feature.encode()) for feature in features}
        number, hashes = len(self._sets), array("I", mine)
        self._sets.append(hashes)
        if not mine:
            return []
        candidates: set[int] = set()
        smallest = (self._multipliers * np.asarray(hashes, dtype=np.uint64)).min(axis=2)  # (bands, rows)
        for band in smallest.sum(axis=1).tolist():
            earlier = self._buckets.get(band, ())
            candidates.update(earlier)
            self._buckets[band] = (number, *earlier[: BUCKET - 1])
        return sorted(other for other in candidates if self._alike(mine, self._sets[other]))

    def _alike(self, mine: set[int], other: "array[int]") -> bool:
        shared = len(mine.intersection(other))
        return shared >= self.threshold * (len(mine) + len(other) - shared + self.slack)
