"""Four ways to make an utterance a vector. The paper's two use its likeness to other utterances."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from tutorium.discourse.acts.settings import ActSettings
from tutorium.discourse.acts.terms import leading_tokens, skip_bigrams, stems, tokens

BLOCK = 2000  # utterances made into vectors at once
RETRIEVED = 0.1  # the share of the references that a query returns


class Space(Protocol):
    def refer_to(self, references: Sequence[str]) -> None: ...

    def vectors(self, texts: Sequence[str]) -> np.ndarray: ...


class Index:
    """The counts of one kind of term in the reference utterances."""

    def __init__(self, terms: Callable[[str], list[str]], references: Sequence[str]) -> None:
        vocabulary = sorted({term for text in references for term in terms(text)}) or [""]
        self.count = CountVectorizer(analyzer=terms, vocabulary=vocabulary, dtype=np.float32).transform
        counts = self.count(references)  # [references, terms]
        lengths = np.array([max(1, len(tokens(text))) for text in references], np.float32)
        self.within = (sparse.diags(1 / lengths) @ counts).T.tocsr()  # freq(t, u) / |u|, [terms, references]
        self.overall = np.asarray(counts.sum(0)).ravel() / max(1, lengths.sum())  # freq(t, C) / |C|


class MarkovField:
    """The paper's equations 1 to 3: the summed, smoothed probabilities of words and ordered pairs."""

    def __init__(self, settings: ActSettings) -> None:
        self.alpha = settings.smoothing
        self.weights = 1 - settings.pair_weight, settings.pair_weight

    def refer_to(self, references: Sequence[str]) -> None:
        self.cliques = Index(tokens, references), Index(skip_bigrams, references)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        parts = []
        for weight, index in zip(self.weights, self.cliques, strict=True):
            counts = index.count(texts)
            within, overall = (counts @ index.within).toarray(), (counts @ index.overall)[:, None]
            parts.append(weight * ((1 - self.alpha) * within + self.alpha * overall))
        return parts[0] + parts[1]


class QueryLikelihood:
    """A 1 for each reference that is retrieved when the text is the query."""

    def __init__(self, settings: ActSettings) -> None:
        self.odds = (1 - settings.smoothing) / settings.smoothing

    def refer_to(self, references: Sequence[str]) -> None:
        self.index = Index(stems, references)
        # log P(t | u), less the part that is the same for every u, which leaves the matrix sparse.
        self.gains = (sparse.diags(self.odds / self.index.overall.clip(1e-12)) @ self.index.within).log1p()

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        scores = (self.index.count(texts) @ self.gains).toarray()
        cut = np.quantile(scores, 1 - RETRIEVED, axis=1, keepdims=True)
        return (scores >= cut) & (scores > 0)


class LeadingTokens:
    """Which token stands in each of the first places (Rus et al., 2012)."""

    def __init__(self, settings: ActSettings) -> None:
        self.terms = partial(leading_tokens, count=settings.leading)

    def refer_to(self, references: Sequence[str]) -> None:
        self.index = Index(self.terms, references)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.index.count(texts).toarray()


def open_space(settings: ActSettings) -> Space:
    if settings.method == "embeddings":
        from tutorium.discourse.acts.embeddings import Embeddings  # only this one waits for torch

        return Embeddings(settings.encoder)
    if settings.method == "mrf":
        return MarkovField(settings)
    return QueryLikelihood(settings) if settings.method == "query-likelihood" else LeadingTokens(settings)


def directions(space: Space, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, or the lengths of utterances would decide their distances."""
    blocks = (space.vectors(texts[at : at + BLOCK]) for at in range(0, len(texts), BLOCK))
    return np.concatenate([normalize(block.astype(np.float32)) for block in blocks])
