"""Drawing the next token from logits."""

from collections.abc import Container, Iterable, Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, threshold

from tutorium.models.model import Sampling

SLICE = 256  # tokens. Drawing a slice and then a token in it spares a running sum over the vocabulary.
FREE_RUN, ECHO_COST = 1, 1.0  # copied tokens that cost nothing, and the logits that each further one adds
BETWEEN = -1


def sample(logits: Tensor, sampling: Sampling, random: Random) -> int:
    """Nucleus sampling by rejection: exact, and far cheaper than sorting the vocabulary for every token."""
    if not sampling.temperature:
        return int(logits.numpy().argmax())
    shares = (logits / sampling.temperature).softmax(0)
    slices = pad(shares, (0, -len(shares) % SLICE)).view(-1, SLICE)
    totals = slices.sum(1)
    while True:
        part = _draw(totals, random)
        token = part * SLICE + _draw(slices[part], random)
        if threshold(shares, float(shares[token]), 0).sum() < sampling.top_p:  # the likelier tokens' share
            return token


def _draw(weights: Tensor, random: Random) -> int:
    running = weights.numpy().cumsum(dtype=float)
    return int(running.searchsorted(random.random() * running[-1], side="right"))


class Echoes:
    """A small model that starts to copy a line finishes it. So the longer a copy, the more it costs to go on."""

    def __init__(self, lines: Iterable[Sequence[int]], figures: Container[int] = ()) -> None:
        self.figures = figures  # tokens with digits end a copy, or a quoted number would come out changed
        kept = (self._kept(token) for line in lines for token in (*line, BETWEEN))
        self.tokens = np.array([BETWEEN, *kept])
        self.runs = np.zeros_like(self.tokens)  # how many of the tokens before each were just written

    def wrote(self, token: int) -> None:
        if len(self.tokens) > 1:  # where there are lines to avoid, the one being written is another
            self.tokens, self.runs = np.append(self.tokens, self._kept(token)), np.append(self.runs, 0)
        self.runs[1:] = (self.runs[:-1] + 1) * (self.tokens[:-1] == token)

    def damped(self, logits: Tensor) -> Tensor:
        copying = (self.runs > FREE_RUN) & (self.tokens != BETWEEN)
        if not copying.any():
            return logits
        tokens, costs = torch.from_numpy(self.tokens[copying]), ECHO_COST * (self.runs[copying] - FREE_RUN)
        return logits.scatter_reduce(0, tokens, logits[tokens] - torch.from_numpy(costs).float(), "amin")

    def _kept(self, token: int) -> int:
        return BETWEEN if token in self.figures else token
