"""The figures that every method of acts and of strategies is reported with."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

ByFold = Sequence[Sequence[Any]]


def figures(truth: ByFold, predicted: ByFold, majority: ByFold) -> dict[str, Any]:
    """Scores in percent over all the folds together, and the accuracy in each."""
    true, guessed, usual = (np.array([*chain(*folds)]) for folds in (truth, predicted, majority))
    accuracy, baseline = 100 * np.mean(true == guessed), 100 * np.mean(true == usual)
    return {
        "accuracy": float(accuracy),
        "times_majority": float(accuracy / baseline) if baseline else None,
        "macro_f1": float(100 * f1_score(true, guessed, average="macro")),
        "predictions": len(true),
        "folds": [float(100 * np.mean(np.equal(*fold))) for fold in zip(truth, predicted, strict=True)],
    }
