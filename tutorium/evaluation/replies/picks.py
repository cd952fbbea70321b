"""How often a ranker's first pick is a best reply, beside other ways of picking."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold

from tutorium.agents.replies.contests import PREFERRED, Contest
from tutorium.agents.replies.filters import gives_away
from tutorium.agents.replies.fitting import fit_ratings
from tutorium.agents.replies.linear import LinearRanker
from tutorium.agents.replies.rankers import Ranker
from tutorium.datasets.kinship import Ties, kin_groups
from tutorium.errors import TutoriumError
from tutorium.evaluation.resampling import Estimate, rate
from tutorium.progress import progress
from tutorium.room import RatedReply

MOST_HELD_OUT = 12  # authors, the most frequent; each costs a whole cross-validation

Scores = Sequence[Sequence[float]]  # by contest, then by reply


class Author(BaseModel):
    """In percent."""

    replies: int
    best: float  # the share of its replies that are best on every dimension
    beaten: float | None  # how often one of its other replies is outranked by a best one at the same moment
    top1_held_out: float | None = None  # the ranker's `top1` when it never saw this author


class Picks(BaseModel):
    """In percent of the moments that offer a choice. A tie is broken at random."""

    moments: int
    folds: int | None = None  # None where a finished ranker was scored
    top1: float
    top1_interval: tuple[float, float] | None
    gain: Estimate  # over `random`
    random: float
    longest: float
    oracle: float
    top1_unseen: float | None = None  # with each reply scored by a ranker that never saw its author
    gives_answer: dict[str, float]  # among the first picks, and among random ones
    macro_f1: dict[str, float] = {}  # by dimension
    authors: dict[str, Author]


def score_picks(contests: Sequence[Contest], best: Mapping[str, str], ranker: Ranker, seed: int) -> Picks:
    if isinstance(ranker, LinearRanker):
        return _linear_picks(contests, best, [ranker] * len(contests), seed)
    scores = []
    with progress("rank", len(contests)) as advance:
        for contest in contests:
            scores.append(ranker.score(contest.moment, [reply.text for reply in contest.replies]))
            advance()
    return _picks(contests, best, scores, seed)


def cross_validate(contests: Sequence[Contest], best: Mapping[str, str], folds: int, seed: int) -> Picks:
    """Dialogues that share a history or a task stay in one fold."""
    groups = _groups(contests)
    if (folds := min(folds, len(set(groups)))) < 2:
        raise TutoriumError(
            "Cross-validation takes two unrelated dialogues or more. Add rooms, or name a --ranker."
        )
    splits = list(GroupKFold(folds, shuffle=True, random_state=seed % 2**32).split(groups, groups=groups))
    counts = Counter(reply.by for contest in contests for reply in contest.replies)
    authors = [name for name, _ in counts.most_common(MOST_HELD_OUT)] if len(counts) > 2 else []

    def rankers(without: str | None = None) -> list[LinearRanker]:
        """For each contest, one that did not learn from its fold."""
        found: dict[int, LinearRanker] = {}
        for train, test in splits:
            seen = [contests[at] for at in train]
            ranker = fit_ratings(seen, best, lambda reply: reply.by != without, best_only=bool(without))
            found |= dict.fromkeys(test, ranker)
            advance()
        return [found[at] for at in range(len(contests))]

    held_out = {}
    with progress("cross-validate", folds * (len(authors) + 1)) as advance:
        picks = _linear_picks(contests, best, rankers(), seed)
        for author in authors:
            try:
                held_out[author] = _scores(contests, rankers(author))
            except TutoriumError:
                continue  # the others' replies are all rated alike
            picks.authors[author].top1_held_out = _top1(contests, best, held_out[author])
    if held_out.keys() == counts.keys():
        unseen = [
            [held_out[reply.by][at][place] for place, reply in enumerate(contest.replies)]
            for at, contest in enumerate(contests)
        ]
        picks.top1_unseen = _top1(contests, best, unseen)
    picks.folds = folds
    return picks


def _scores(contests: Sequence[Contest], rankers: Sequence[LinearRanker]) -> Scores:
    return [[ranker.value(row) for row in one.rows] for one, ranker in zip(contests, rankers, strict=True)]


def _linear_picks(
    contests: Sequence[Contest], best: Mapping[str, str], rankers: Sequence[LinearRanker], seed: int
) -> Picks:
    picks = _picks(contests, best, _scores(contests, rankers), seed)
    rated = [
        (reply.ratings, ranker.ratings(row))
        for contest, ranker in zip(contests, rankers, strict=True)
        for reply, row in zip(contest.replies, contest.rows, strict=True)
    ]
    for name in best:
        pairs = [(given[name], said[name]) for given, said in rated if name in given and name in said]
        if pairs and name != PREFERRED:
            picks.macro_f1[name] = 100 * f1_score(*zip(*pairs, strict=True), average="macro")
    return picks


def _picks(contests: Sequence[Contest], best: Mapping[str, str], scores: Scores, seed: int) -> Picks:
    good, groups = _good(contests, best), _groups(contests)
    chosen = np.array([len(contest.replies) > 1 for contest in contests])
    if not chosen.any():
        raise TutoriumError("No message has two rated replies to pick between. Add rooms that do.")
    alike = [[0.0] * len(contest.replies) for contest in contests]
    lengths = [[len(reply.text) for reply in contest.replies] for contest in contests]
    tells = [np.array([gives_away(reply.text, one.moment) for reply in one.replies]) for one in contests]
    hits, luck = _picked(good, scores), _picked(good, alike)

    def resampled(values: np.ndarray) -> Estimate:
        kin = np.array(groups)[chosen]
        present = np.bincount(kin) > 0
        return rate(np.bincount(kin, values)[present], np.bincount(kin)[present], seed)

    return Picks(
        moments=len(hits),
        top1=100 * hits.mean(),
        top1_interval=resampled(hits).interval,
        gain=resampled(hits - luck),
        random=100 * luck.mean(),
        longest=_top1(contests, best, lengths),
        oracle=_top1(contests, best, [marks.tolist() for marks in good]),
        gives_answer={
            "top1": 100 * _picked(tells, scores).mean(),
            "random": 100 * _picked(tells, alike).mean(),
        },
        authors=_authors(contests, good, scores),
    )


def _authors(contests: Sequence[Contest], good: Sequence[np.ndarray], scores: Scores) -> dict[str, Author]:
    marks: dict[str, list[bool]] = defaultdict(list)
    beaten: dict[str, list[float]] = defaultdict(list)
    for contest, fine, scored in zip(contests, good, map(np.array, scores), strict=True):
        for place, reply in enumerate(contest.replies):
            marks[reply.by].append(fine[place])
            if not fine[place]:
                beaten[reply.by] += ((np.sign(scored[fine] - scored[place]) + 1) / 2).tolist()
    return {
        name: Author(
            replies=len(own),
            best=100 * np.mean(own),
            beaten=100 * np.mean(beaten[name]) if beaten[name] else None,
        )
        for name, own in marks.items()
    }


def _top1(contests: Sequence[Contest], best: Mapping[str, str], scores: Scores) -> float:
    return 100 * _picked(_good(contests, best), scores).mean()


def _picked(marks: Sequence[np.ndarray], scores: Scores) -> np.ndarray:
    """For each contest with a choice, the mean mark of the replies that share the top score."""
    pairs = zip(marks, map(np.array, scores), strict=True)
    return np.array([own[scored == scored.max()].mean() for own, scored in pairs if len(own) > 1])


def _good(contests: Sequence[Contest], best: Mapping[str, str]) -> list[np.ndarray]:
    def is_best(reply: RatedReply) -> bool:
        return all(best[name] == rating for name, rating in reply.ratings.items())

    return [np.array([is_best(reply) for reply in contest.replies]) for contest in contests]


def _groups(contests: Sequence[Contest]) -> list[int]:
    rooms = {id(contest.moment.room): contest.moment.room for contest in contests}
    keys, (kin, _) = list(rooms), kin_groups([Ties.of(room) for room in rooms.values()])
    group = {keys[at]: number for number, members in enumerate(kin) for at in members}
    return [group[id(contest.moment.room)] for contest in contests]
