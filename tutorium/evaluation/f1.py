"""The three headline F1s, from counts of (hits, in the reference, predicted) by class."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from tutorium.codebook import Codebook, default_codebook
from tutorium.datasets.rooms import Rooms
from tutorium.evaluation.matching import INTERVENTION, ISSUE, STAGE, Match, classes, match_rooms
from tutorium.evaluation.resampling import divide, estimate


class Headline(NamedTuple):
    """In percent."""

    intervention: float
    stage: float
    issue: float


class F1(BaseModel):
    f1: float | None  # in percent; None if the reference has no such label
    interval: tuple[float, float] | None


class ClassScore(BaseModel):
    precision: float
    recall: float
    f1: float
    support: int


class LabelScores(F1):
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]  # by the reference's label, then the predicted one; no zeros


def headline(reference: Rooms, predicted: Rooms, *, codebook: Codebook | None = None) -> Headline:
    """The headline F1s alone, without intervals or any model. One that is undefined is given as 0."""
    codebook = codebook or default_codebook()
    matches = match_rooms(reference, predicted, codebook)
    truth, said = (np.concatenate(side) for side in ([m.truth for m in matches], [m.said for m in matches]))
    figures = [
        average_f1(tally(truth[:, column], said[:, column], len(labels))[None], column)[0]
        for column, labels in enumerate(classes(codebook))
    ]
    return Headline(*np.nan_to_num(figures).tolist())


def tally(truth: np.ndarray, said: np.ndarray, size: int) -> np.ndarray:
    """(3, classes): hits, in the reference, predicted."""
    return np.array([np.bincount(labels, minlength=size) for labels in (truth[truth == said], truth, said)])


def average_f1(sums: np.ndarray, column: int) -> np.ndarray:
    """From (draws, 3, classes) to (draws,), in percent."""
    hits, support, predicted = sums[:, 0], sums[:, 1], sums[:, 2]
    weights = {
        INTERVENTION: support + predicted > 0,
        STAGE: support > 0,
        ISSUE: support * (np.arange(sums.shape[2]) > 0),  # "none" is not a class
    }[column]
    f1 = divide(2 * hits, support + predicted, 0.0)
    return 100 * divide((f1 * weights).sum(axis=1), weights.sum(axis=1))


def f1_of(matches: Sequence[Match], column: int, codebook: Codebook, seed: int) -> F1:
    size = len(classes(codebook)[column])
    counts = [tally(match.truth[:, column], match.said[:, column], size) for match in matches]
    found = estimate(counts, lambda sums: average_f1(sums, column), seed)
    return F1(f1=found.value, interval=found.interval)


def label_scores(matches: Sequence[Match], column: int, codebook: Codebook, seed: int) -> LabelScores:
    labels = classes(codebook)[column]
    truth = np.concatenate([match.truth[:, column] for match in matches])
    said = np.concatenate([match.said[:, column] for match in matches])
    by_class = {
        label: ClassScore(
            precision=100 * hits / max(predicted, 1),
            recall=100 * hits / max(support, 1),
            f1=200 * hits / (support + predicted),
            support=support,
        )
        for label, hits, support, predicted in zip(labels, *tally(truth, said, len(labels)), strict=True)
        if support + predicted
    }
    confusion: dict[str, dict[str, int]] = {}
    for (was, taken_for), count in sorted(Counter(zip(truth.tolist(), said.tolist(), strict=True)).items()):
        confusion.setdefault(labels[was], {})[labels[taken_for]] = count
    overall = f1_of(matches, column, codebook, seed)
    return LabelScores(f1=overall.f1, interval=overall.interval, classes=by_class, confusion=confusion)
