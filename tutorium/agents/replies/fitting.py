"""Fitting a linear ranker. The constants were set before any run, so no test figure rests on a search."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from tutorium.agents.replies.contests import PREFERRED, YES, Contest
from tutorium.agents.replies.features import MEASURE, Features
from tutorium.agents.replies.linear import Dimension, Head, LinearRanker
from tutorium.errors import TutoriumError
from tutorium.room import RatedReply

C = 2.0  # the inverse strength of the L2 penalty
MEASURE_SPREAD = 0.2  # a measure's standard deviation once scaled, which is about what one word weighs
LEAST_WEIGHT = 0.01  # smaller weights of wording are left out of the file


def fit_ratings(
    contests: Sequence[Contest],
    best: Mapping[str, str],
    keep: Callable[[RatedReply], bool] = lambda reply: True,
    *,
    best_only: bool = False,
) -> LinearRanker:
    """A model of each rating on each dimension. Ranking alone needs just those of the `best` ratings."""
    kept = [pair for one in contests for pair in zip(one.replies, one.rows, strict=True) if keep(pair[0])]
    design, dimensions = _Design([row for _, row in kept]), {}
    for name, top in best.items():
        rated = [at for at, (reply, _) in enumerate(kept) if name in reply.ratings]
        given = np.array([kept[at][0].ratings[name] for at in rated])
        if top in given and len(set(given)) > 1:
            heads = {
                rating: design.head(_model().fit(design.matrix[rated], given == rating))
                for rating in ([top] if best_only else sorted(set(given.tolist())))
            }
            dimensions[name] = Dimension(best=top, heads=heads)
    if not dimensions:
        raise TutoriumError("There are too few replies with different ratings to learn from. Add rooms.")
    return LinearRanker(dimensions=dimensions)


def fit_preferences(contests: Sequence[Contest]) -> LinearRanker:
    """A Bradley-Terry model of each contest's first reply beating the others."""
    design = _Design([row for contest in contests for row in contest.rows])
    sizes = [len(contest.replies) for contest in contests]
    winners = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
    losers = np.flatnonzero(winners != np.arange(len(winners)))
    if not len(losers):
        raise TutoriumError("No chosen reply differs from the one that it beat. Add pairs that do.")
    gaps = design.matrix[winners[losers]] - design.matrix[losers]
    # Each contest counts once, since its pairs all share one winner.
    weights = np.tile(0.5 / (np.repeat(sizes, sizes)[losers] - 1), 2)
    won = np.repeat([True, False], len(losers))
    model = _model(fit_intercept=False).fit(sparse.vstack([gaps, -gaps]), won, weights)
    head = design.head(model)
    head.bias = -round(float(np.mean([head.logit(contest.rows[0]) for contest in contests])), 4)
    return LinearRanker(dimensions={PREFERRED: Dimension(best=YES, heads={YES: head})})


def _model(fit_intercept: bool = True) -> LogisticRegression:
    return LogisticRegression(
        C=C, solver="liblinear", class_weight="balanced", fit_intercept=fit_intercept, random_state=0
    )


class _Design:
    """Rows as a matrix with its measures scaled, and without wording that only one row has."""

    def __init__(self, rows: Sequence[Features]) -> None:
        if not rows:
            raise TutoriumError("There are no replies left to learn from. Add rooms.")
        vectorizer = DictVectorizer(sort=False)
        matrix = vectorizer.fit_transform(rows)
        names = np.array(vectorizer.feature_names_, dtype=object)
        measured = np.array([name.startswith(MEASURE) for name in names])
        common = measured | (matrix.getnnz(axis=0) > 1)
        self.scale = np.ones(len(names))
        spread = matrix[:, measured].toarray().std(axis=0)
        self.scale[measured] = np.divide(
            MEASURE_SPREAD, spread, out=np.zeros_like(spread), where=spread > 1e-9
        )
        self.names, self.scale, self.measured = names[common], self.scale[common], measured[common]
        self.matrix = sparse.csr_matrix(matrix[:, common].multiply(self.scale))

    def head(self, model: Any) -> Head:
        weights = (model.coef_[0] * self.scale).round(3)
        used = self.measured | (abs(weights) >= LEAST_WEIGHT)
        bias = round(float(np.ravel(model.intercept_)[0]), 4)
        return Head(bias=bias, weights=dict(zip(self.names[used], weights[used].tolist(), strict=True)))
