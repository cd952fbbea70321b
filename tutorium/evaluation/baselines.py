"""Tutors that read nothing. Each room is predicted from the labels of the other rooms alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tutorium.codebook import Codebook
from tutorium.evaluation.f1 import average_f1
from tutorium.evaluation.matching import INTERVENTION, Match, classes
from tutorium.evaluation.resampling import divide

FOLDS = 10
BLUR = 1.5  # turns; neighbouring positions lend each other their labels, since any one has few

# From the other rooms' counts, (turns, classes) for each column, to a verdict for each turn, (turns, 3).
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def never_speaking(matches: Sequence[Match], codebook: Codebook) -> list[Match]:
    """Always waits, names no issue, and takes the commonest stage."""
    return _cross_predict(matches, codebook, _silent)


def position_alone(matches: Sequence[Match], codebook: Codebook) -> list[Match]:
    """Knows how many student messages came before this one, but not how many will follow."""
    return _cross_predict(matches, codebook, _usual)


def _cross_predict(matches: Sequence[Match], codebook: Codebook, rule: Rule) -> list[Match]:
    ordered = sorted(matches, key=lambda match: match.room.id)
    predicted = []
    for fold in range(min(FOLDS, len(ordered))):
        others = [match for at, match in enumerate(ordered) if at % FOLDS != fold] or [_blank(ordered[0])]
        turns = np.concatenate([match.turns for match in others])
        truth = np.concatenate([match.truth for match in others])
        last = turns.max(initial=0)
        counts = [np.zeros((last + 1, len(labels))) for labels in classes(codebook)]
        for column, table in enumerate(counts):
            np.add.at(table, (turns, truth[:, column]), 1)
        verdicts = rule(*counts)
        predicted += [replace(m, said=verdicts[np.minimum(m.turns, last)]) for m in ordered[fold::FOLDS]]
    return predicted


def _blank(match: Match) -> Match:
    return replace(match, turns=match.turns[:0], truth=match.truth[:0])


def _silent(speaking: np.ndarray, stages: np.ndarray, issues: np.ndarray) -> np.ndarray:
    return np.tile([0, stages.sum(axis=0).argmax(), 0], (len(stages), 1))


def _usual(speaking: np.ndarray, stages: np.ndarray, issues: np.ndarray) -> np.ndarray:
    # It always names an issue, because "none" can earn nothing in issue F1.
    issue = 1 + _blur(issues)[:, 1:].argmax(axis=1)
    return np.column_stack([_turns_to_speak(speaking), _blur(stages).argmax(axis=1), issue])


def _turns_to_speak(speaking: np.ndarray) -> np.ndarray:
    """The neediest turns, as many as give the best F1. A majority vote would never speak at all."""
    near = _blur(speaking)
    neediest = np.argsort(-divide(near[:, 1], near.sum(axis=1), 0.0), kind="stable")
    spoken = np.vstack([[0, 0], speaking[neediest].cumsum(axis=0)])  # (choices, reference wait and speak)
    support = np.broadcast_to(spoken[-1], spoken.shape)
    silent = support - spoken
    hits = np.column_stack([silent[:, 0], spoken[:, 1]])
    said = np.column_stack([silent.sum(axis=1), spoken.sum(axis=1)])
    best = np.nan_to_num(average_f1(np.stack([hits, support, said], axis=1), INTERVENTION)).argmax()
    return np.isin(np.arange(len(speaking)), neediest[:best]).astype(int)


def _blur(counts: np.ndarray) -> np.ndarray:
    return gaussian_filter1d(counts, BLUR, axis=0, mode="nearest")
