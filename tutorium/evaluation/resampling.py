"""95% intervals by resampling rooms, for any figure that follows from counts summed over the rooms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import BaseModel

RESAMPLES = 1000
CELLS = 2**22  # of the matrix of draws that is held at once


class Estimate(BaseModel):
    value: float | None  # None where there was nothing to measure
    interval: tuple[float, float] | None = None  # None with fewer than two rooms


def estimate(counts: Any, figure: Callable[[np.ndarray], np.ndarray], seed: int) -> Estimate:
    """`counts` is (rooms, ...). `figure` turns sums, (draws, ...), into (draws,), NaN where undefined."""
    counts = np.asarray(counts, dtype=float)
    rooms = len(counts)
    value = figure(counts.sum(axis=0, keepdims=True))[0] if rooms else np.nan
    if np.isnan(value) or rooms < 2:
        return Estimate(value=None if np.isnan(value) else value)
    random, step, figures = np.random.default_rng(abs(seed)), max(1, CELLS // rooms), []
    for start in range(0, RESAMPLES, step):
        draws = random.integers(rooms, size=(min(step, RESAMPLES - start), rooms))
        times = np.array([np.bincount(draw, minlength=rooms) for draw in draws], dtype=float)
        figures.append(figure(np.tensordot(times, counts, axes=1)))
    low, high = np.nanpercentile(np.concatenate(figures), [2.5, 97.5])
    return Estimate(value=value, interval=(low, high))


def rate(parts: Any, wholes: Any, seed: int, scale: float = 100) -> Estimate:
    """The ratio of two sums, each given by room."""
    counts = np.column_stack([parts, wholes])
    return estimate(counts, lambda sums: scale * divide(sums[:, 0], sums[:, 1]), seed)


def divide(parts: Any, wholes: Any, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(
        parts, wholes, out=np.full(np.broadcast(parts, wholes).shape, otherwise), where=wholes > 0
    )
