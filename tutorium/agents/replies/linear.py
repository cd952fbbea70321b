"""The pedagogical ranker: logistic models over `features`, saved as JSON."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Self

from pydantic import BaseModel, Field, model_validator

from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.features import Features, features
from tutorium.discourse.saved import Saved

RANKER_FILE = "ranker.json"


class Head(BaseModel):
    bias: float
    weights: dict[str, float]

    def logit(self, row: Features) -> float:
        weights = self.weights
        return self.bias + sum(weights[name] * value for name, value in row.items() if name in weights)


class Dimension(BaseModel):
    best: str
    heads: dict[str, Head]  # for each rating, against the others

    @model_validator(mode="after")
    def _knows_its_best(self) -> Self:
        if self.best not in self.heads:
            raise ValueError(f"there are no weights for the rating '{self.best}'")
        return self


class LinearRanker(Saved):
    dimensions: dict[str, Dimension] = Field(min_length=1)
    learned_from: str = ""
    licences: list[str] = Field(default=[])  # of that data, which may bind these weights too
    trained_on: list[str] = Field(default=[])  # the fingerprints of its rooms

    @property
    def name(self) -> str:
        return f"linear@{self.digest()}"

    def score(self, moment: Moment, texts: Sequence[str]) -> list[float]:
        return [self.value(row) for row in features(moment, texts)]

    def value(self, row: Features) -> float:
        """The geometric mean of each dimension's chance of its best rating, so that one failing sinks it."""
        logits = [dimension.heads[dimension.best].logit(row) for dimension in self.dimensions.values()]
        return math.exp(fmean(min(logit, 0) - math.log1p(math.exp(-abs(logit))) for logit in logits))

    def ratings(self, row: Features) -> dict[str, str]:
        return {
            name: max((head.logit(row), rating) for rating, head in dimension.heads.items())[1]
            for name, dimension in self.dimensions.items()
        }
