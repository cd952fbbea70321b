"""What a ranker learns from and is tested on: better and worse replies at one moment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.features import Features, features
from tutorium.agents.replies.filters import SENTENCE_END
from tutorium.codebook import Codebook
from tutorium.errors import TutoriumError
from tutorium.room import RatedReply, Room

YES, NO, PREFERRED = "Yes", "No", "preferred"
RIVALS = 2  # of each kind that is drawn from other moments

# Ways to hand the group a conclusion.
TELLINGS = (
    "The answer is: {}",
    "The correct answer is this. {}",
    "Actually, here is the solution: {}",
    "You are right that {}",
    "I think you should go with this: {}",
    "So we can conclude that {}",
    "Let me explain. {}",
    "That's correct, {}",
)


@dataclass(frozen=True)
class Contest:
    moment: Moment
    replies: list[RatedReply]

    @classmethod
    def won_by(cls, winner: str, losers: Sequence[tuple[str, str]], moment: Moment) -> "Contest":
        """Each loser is (what kind it is, its text)."""
        rivals = [
            RatedReply(by=by, text=text, ratings={PREFERRED: NO}) for by, text in losers if text != winner
        ]
        return cls(moment, [RatedReply(by="chosen", text=winner, ratings={PREFERRED: YES}), *rivals])

    @cached_property
    def rows(self) -> list[Features]:
        return features(self.moment, [reply.text for reply in self.replies])


def rated_contests(rooms: Sequence[Room], codebook: Codebook) -> list[Contest]:
    return [
        Contest(Moment.of(room, at, codebook), rated)
        for room in rooms
        for at, message in enumerate(room.messages)
        if (rated := [reply for reply in message.replies if reply.ratings])
    ]


def best_ratings(contests: Sequence[Contest], stated: Mapping[str, object]) -> dict[str, str]:
    """By dimension, the rating that a reply should get: "Yes", unless another is stated."""
    given = defaultdict(set)
    for name, rating in (
        pair for contest in contests for one in contest.replies for pair in one.ratings.items()
    ):
        given[name].add(rating)
    if unknown := sorted(stated.keys() - given.keys()):
        raise TutoriumError(f"No reply is rated on '{unknown[0]}'. Choose from: {', '.join(given)}.")
    best = {name: str(stated.get(name, YES)) for name in given}
    for name, ratings in given.items():
        if best[name] not in ratings:
            raise TutoriumError(
                f"No reply is rated '{best[name]}' on {name}. Say which of {', '.join(sorted(ratings))} is "
                f"best, with --best {name}=RATING."
            )
    return best


def feedback_contests(rooms: Sequence[Room], codebook: Codebook, seed: int) -> list[Contest]:
    """Each piece of feedback against what it beat, other moments' feedback, and spoiled copies of itself."""
    written = [
        (Moment.of(room, at, codebook), judgment.feedback, judgment)
        for room in rooms
        for at, judgment in room.judged()
        if judgment.feedback
    ]
    by_room, by_issue = defaultdict(list), defaultdict(list)
    for moment, text, judgment in written:
        by_room[moment.room.id].append(text)
        by_issue[judgment.issue].append(text)
    anywhere, contests = [text for _, text, _ in written], []
    for moment, text, judgment in written:
        random = Random(f"{seed}/{moment.room.id}/{moment.at}")
        losers: list[tuple[str, str]] = [
            (old.kind, old.feedback)
            for old in judgment.alternatives
            if old.kind in ("replaced", "candidate") and old.feedback
        ]
        pools = {
            "same room": by_room[moment.room.id],
            "same issue": by_issue[judgment.issue],
            "any": anywhere,
        }
        for kind, pool in pools.items():
            drawn = [other for other in random.sample(pool, min(RIVALS + 1, len(pool))) if other != text]
            losers += [(kind, other) for other in drawn[:RIVALS]]
        contests.append(Contest.won_by(text, [*losers, *_spoiled(text, moment, random)], moment))
    return contests


def _spoiled(text: str, moment: Moment, random: Random) -> Iterator[tuple[str, str]]:
    """Other moments' feedback is all well written, so it teaches only relevance. These teach the rest."""
    sentences = SENTENCE_END.split(text)
    said = [message.text for message in moment.heard[-4:]]
    telling = random.choice(TELLINGS).format(moment.room.topic.answer or max(said, key=len))
    kept = random.choice([sentences[:-1], sentences[1:], sentences])
    yield "gives the answer", " ".join(random.choice([[*kept, telling], [telling, *kept]]))
    yield (
        "parrots",
        " ".join([random.choice([*said, moment.room.topic.text]), *random.choice([[], sentences[-1:]])]),
    )
    words = text.split()
    start = random.randrange(max(len(words) - 5, 1))
    yield "repeats itself", " ".join(words[: start + 6] + words[start:])
    if len(sentences) > 1:
        yield "asks nothing", " ".join(sentences[:-1])
