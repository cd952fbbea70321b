"""How far reviewers accept a corpus's judgments and agree with each other, and the corrected corpus."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from pydantic import BaseModel

from tutorium.datasets.reviews import (
    Decision,
    prefix_hashes,
    read_decisions,
    review_file,
    sample_rank,
    verdict,
)
from tutorium.datasets.rooms import locate, read_rooms, write_rooms
from tutorium.errors import TutoriumError
from tutorium.evaluation.corrections import settle, sign
from tutorium.files import Paths, StrPath, existing, listed
from tutorium.room import Judgment, Room

ASPECTS = ("stage", "issue", "intervene", "valid")
Rating = dict[str, Hashable]  # by aspect


class ValidRatio(BaseModel):
    """The share of judgments that most of their reviewers accepted, with its 95% Wilson interval."""

    of: Literal["random sample", "all checked", "blind"]
    judgments: int
    ratio: float
    low: float
    high: float


class Kappa(BaseModel):
    """κ for each aspect, or None where nothing varied and so it is undefined."""

    kind: Literal["fleiss", "cohen"]
    reviewers: list[str]  # one name alone: that reviewer against the corpus's judgments
    blind: bool
    messages: int
    stage: float | None
    issue: float | None
    intervene: float | None
    valid: float | None  # on whether the judgment is to be accepted


class Agreement(BaseModel):
    judgments: int  # in the corpus
    reviewed: int  # messages with a decision
    reviewers: dict[str, int]  # decisions by name
    stale: int  # decisions left out, because the corpus no longer has the messages that were read
    valid: list[ValidRatio]
    kappas: list[Kappa]
    outcomes: dict[str, int]  # confirmed, corrected, labelled (had no judgment), disputed


class Reviewed(NamedTuple):
    judgment: Judgment | None
    decisions: list[Decision]


def agreement(
    rooms: StrPath,
    *,
    reviews: Paths | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
) -> Agreement:
    """Measure the reviews of a room file and, given `out`, write the corrected corpus there.

    `reviews` names one or more review files in place of the one beside the corpus.
    """
    decisions = _decisions(rooms, reviews)
    by_room: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        by_room[decision.room].append(decision)
    reviewed: dict[tuple[int, str, str], Reviewed] = {}
    counts: Counter[str] = Counter()

    def corrected() -> Iterator[Room]:
        for room in read_rooms(rooms):
            sign(room)
            counts["judgments"] += sum(1 for _ in room.judged())
            for at, made in _about(room, by_room.get(room.id, [])).items():
                reviewed[at, room.id, made[0].seen] = Reviewed(room.messages[at].judgment, made)
                counts[settle(room, at, made)] += 1
            yield room
        if not reviewed:
            raise TutoriumError(
                f"No review is about the rooms now in {rooms}. Name the corpus that was reviewed."
            )

    if out:
        write_rooms(corrected(), out, overwrite=overwrite)
    else:
        for _ in corrected():
            pass
    items = list(reviewed.values())
    reviewers = Counter(decision.reviewer for item in items for decision in item.decisions)
    return Agreement(
        judgments=counts["judgments"],
        reviewed=len(items),
        reviewers=dict(sorted(reviewers.items())),
        stale=len(decisions) - reviewers.total(),
        valid=list(_valid_ratios(items)),
        kappas=[*_kappas(items, blind=False), *_kappas(items, blind=True)],
        outcomes={name: counts[name] for name in ("confirmed", "corrected", "labelled", "disputed")},
    )


def fleiss_kappa(items: Sequence[Sequence[Hashable]]) -> float | None:
    """Fleiss' κ over each item's ratings.

    statsmodels wants as many raters on every item, and reviewers stop at different places. Weighting items
    equally gives its figure when the numbers are equal.
    """
    shares: dict[Hashable, float] = defaultdict(float)
    observed = 0.0
    for ratings in items:
        for category, count in Counter(ratings).items():
            shares[category] += count / len(ratings) / len(items)
            observed += count * (count - 1) / (len(ratings) * (len(ratings) - 1)) / len(items)
    chance = sum(share**2 for share in shares.values())
    return (observed - chance) / (1 - chance) if len(shares) > 1 else None


def cohen_kappa(items: Sequence[Sequence[Hashable]]) -> float | None:
    from sklearn.metrics import cohen_kappa_score

    first, second = ([repr(pair[side]) for pair in items] for side in (0, 1))
    return float(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else None


def _decisions(rooms: StrPath, reviews: Paths | None) -> list[Decision]:
    locate(rooms)
    paths = listed(reviews)
    if not paths and review_file(rooms).exists():
        paths = [review_file(rooms)]
    decisions = read_decisions(map(existing, paths))
    if not decisions:
        raise TutoriumError(
            f"{rooms} has no reviews. Make some in `tutorium view`, or name their file with --reviews."
        )
    return decisions


def _about(room: Room, decisions: list[Decision]) -> dict[int, list[Decision]]:
    """The decisions made on this very transcript, by message."""
    hashes = prefix_hashes(room) if decisions else []
    found = defaultdict(list)
    for decision in decisions:
        if hashes[decision.at : decision.at + 1] == [decision.seen]:
            found[decision.at].append(decision)
    return found


def _valid_ratios(items: list[Reviewed]) -> Iterator[ValidRatio]:
    from scipy.stats import binomtest

    checked, blind, reached = [], [], b""
    for judgment, decisions in items:
        if judgment:
            rank = sample_rank(decisions[0].room, decisions[0].at)
            checked.append((rank, [each.accepts(judgment) for each in decisions if not each.blind]))
            blind.append([each.accepts(judgment) for each in decisions if each.blind])
            if any(each.mode == "random" for each in decisions):
                reached = max(reached, rank)
    # The random order passes over what was already checked as uncertain. Those judgments belong
    # in the sample, or it would flatter the corpus.
    groups = {
        "random sample": [votes for rank, votes in checked if rank <= reached],
        "all checked": [votes for _, votes in checked],
        "blind": blind,
    }
    for name, group in groups.items():
        valid = [2 * sum(votes) > len(votes) for votes in group if votes]
        if valid:
            low, high = binomtest(sum(valid), len(valid)).proportion_ci(method="wilson")
            yield ValidRatio(of=name, judgments=len(valid), ratio=sum(valid) / len(valid), low=low, high=high)


def _kappas(items: list[Reviewed], blind: bool) -> Iterator[Kappa]:
    """Blind labels are kept apart, because seeing a judgment draws a reviewer to it."""
    rated = [
        {each.reviewer: _rating(each, judgment) for each in made if each.blind == blind}
        for judgment, made in items
    ]
    names = sorted({name for ratings in rated for name in ratings})
    shared = [ratings for ratings in rated if len(ratings) > 1]
    panels: list[tuple[str, list[str], list[list[Rating]]]] = [
        ("fleiss", sorted(set().union(*shared)), [list(ratings.values()) for ratings in shared])
    ]
    for pair in combinations(names, 2):
        both = [[ratings[name] for name in pair] for ratings in rated if set(pair) <= set(ratings)]
        panels.append(("cohen", list(pair), both))
    for name in names:
        against: list[list[Rating]] = [
            [ratings[name], dict(zip(ASPECTS, verdict(judgment), strict=False))]
            for ratings, (judgment, _) in zip(rated, items, strict=True)
            if judgment and name in ratings
        ]
        panels.append(("cohen", [name], against))
    for kind, reviewers, panel in panels:
        kappa = fleiss_kappa if kind == "fleiss" else cohen_kappa
        figures = {
            aspect: kappa(
                [[each[aspect] for each in row] for row in panel if all(aspect in each for each in row)]
            )
            for aspect in ASPECTS
        }
        if panel:
            yield Kappa(kind=kind, reviewers=reviewers, blind=blind, messages=len(panel), **figures)


def _rating(decision: Decision, judgment: Judgment | None) -> Rating:
    assert decision.label, "a decision that was taken back is not read"
    rating: Rating = dict(zip(ASPECTS, verdict(decision.label), strict=False))
    return rating | {"valid": decision.accepts(judgment)} if judgment else rating
