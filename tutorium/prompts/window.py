"""Which messages of a long transcript a model gets to see."""

from collections.abc import Sequence


def window_start(lengths: Sequence[int], budget: int) -> int:
    """The first message to keep so that the rest take at most `budget` tokens. The latest is always kept.

    On overflow it drops down to half the budget at once, so the prefix then holds for many messages and a
    cache still serves. A longer transcript passes through the same starts, so training sees what serving saw.
    """
    start = used = 0
    for at, length in enumerate(lengths):
        used += length
        if used > budget:
            while used > budget // 2 and start < at:
                used -= lengths[start]
                start += 1
    return start
