"""Predicted moves against their reference, scored as the paper scores them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from tutorium.discourse.moves.scheme import MOVES, ROLES


def score_moves(truth: Sequence[int], predicted: Sequence[int]) -> dict[str, dict[str, Any]]:
    """Figures in percent for each role. Macro-F1 is over the moves that occur or are predicted."""
    pairs = np.array([truth, predicted])
    scores = {}
    for role, moves in ROLES.items():
        true, guessed = pairs[:, np.isin(pairs[0], moves)]
        if not len(true):
            continue
        seen = np.union1d(true, guessed)
        each = 100 * f1_score(true, guessed, labels=seen, average=None)
        scores[role] = {
            "utterances": len(true),
            "macro_f1": float(each.mean()),
            "accuracy": float(100 * np.mean(true == guessed)),
            "majority_accuracy": float(100 * np.bincount(true).max() / len(true)),
            "f1": {MOVES[move].label: float(f1) for move, f1 in zip(seen, each, strict=True)},
            "confusion": confusion_matrix(true, guessed, labels=moves).tolist(),
        }
    return scores


def mean_f1(scores: dict[str, dict[str, Any]]) -> float:
    return float(np.mean([figures["macro_f1"] for figures in scores.values()]))
