"""How believable the students of a corpus are, tallied a room at a time."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from pydantic import BaseModel

from tutorium.agents.checks import ASSISTANT_TALK, REPEAT, SPEAKS_FOR_ANOTHER, STAGE_DIRECTION, student_faults
from tutorium.codebook import Codebook
from tutorium.datasets.lookalikes import words
from tutorium.evaluation.analyses import messages_per_student
from tutorium.room import Room

SAMPLE_PAIRS = 4000  # distinct-2 falls as a corpus grows, so every corpus is measured on this many word pairs
OPENING = 3  # a student's first messages; to be persuaded after them is no fault
SELF_ENDED = ("closed", "farewell")

_STANCE = re.compile(r";\s*(?:(?:leans|mildly|strongly|firmly)\s+)?(for|against)\b[^;]*$", re.IGNORECASE)
_GIVES_WAY = re.compile(
    r"\b(?:i (?:\w+ly )?agree|agreed|you(?:['’]re| are) (?:\w+ly )?right|go along|changed? my mind"
    r"|convinced me|i['’]m (?:with you|convinced))\b",
    re.IGNORECASE,
)
_DEMURS = re.compile(r"\b(?:but|though|although|however|still|not|never)\b|n['’]t\b", re.IGNORECASE)


class Share(BaseModel):
    count: int
    of: int
    percent: float | None

    @classmethod
    def made(cls, count: int, of: int) -> "Share":
        return cls(count=count, of=of, percent=100 * count / of if of else None)


class Spread(BaseModel):
    mean: float
    sd: float
    low: int  # the 10th percentile
    median: int
    high: int  # the 90th

    @classmethod
    def of(cls, histogram: Counter[int]) -> "Spread | None":
        if not histogram:
            return None
        values, counts = np.array(sorted(histogram.items())).T
        mean = np.average(values, weights=counts)
        sd = math.sqrt(np.average((values - mean) ** 2, weights=counts))
        low, median, high = np.percentile(values, [10, 50, 90], weights=counts, method="inverted_cdf")
        return cls(mean=mean, sd=sd, low=low, median=median, high=high)


class Realism(BaseModel):
    # These count first drafts, so regenerating a message hides nothing.
    near_repeats: Share
    speaking_for_others: Share
    out_of_role: Share  # stage directions or assistant talk
    faults: dict[str, int]  # of every kind
    regenerated: Share

    words: Spread | None  # per student message
    distinct_2: float | None  # percent; None for a corpus smaller than the sample
    evenness: float | None  # 1 when all of a room's students write equally often, 0 when only one writes
    held_stance: Share
    past_integration: Share  # of the judged rooms
    self_ended: Share  # of the rooms that record their ending
    finished: Share  # both, of the rooms that can show both


class RealismTally:
    def __init__(self, codebook: Codebook) -> None:
        self._late = {stage.id for stage in codebook.stages[(len(codebook.stages) + 1) // 2 :]}
        self._faults: Counter[str] = Counter()
        self._lengths: Counter[int] = Counter()
        self._outcomes: Counter[tuple[str, bool]] = Counter()
        self._evenness, self._groups = 0.0, 0
        self._sample: list[str] = []
        self._offered, self._random = 0, random.Random(0)

    def add(self, room: Room) -> None:
        for message, fault in student_faults(room):
            if first := message.rejected[0] if message.rejected else fault:
                self._faults[first] += 1
            self._outcomes["regenerated", bool(message.rejected)] += 1
            length = len(message.text.split())
            self._lengths[length] += 1
            if length > 1:
                self._offer(message.text)
        if (even := evenness(room)) is not None:
            self._evenness, self._groups = self._evenness + even, self._groups + 1
        self._outcomes.update(("held", held) for held in stances_held(room))
        stages = {judgment.stage for _, judgment in room.judged()}
        late, ended = bool(stages & self._late), room.origin.ended
        self._outcomes["late", late] += bool(stages)
        self._outcomes["self-ended", ended in SELF_ENDED] += bool(ended)
        self._outcomes["finished", late and ended in SELF_ENDED] += bool(stages and ended)

    def result(self) -> Realism:
        faults, messages = self._faults, self._lengths.total()
        return Realism(
            near_repeats=Share.made(faults[REPEAT], messages),
            speaking_for_others=Share.made(faults[SPEAKS_FOR_ANOTHER], messages),
            out_of_role=Share.made(faults[STAGE_DIRECTION] + faults[ASSISTANT_TALK], messages),
            faults=dict(faults.most_common()),
            regenerated=self._share("regenerated"),
            words=Spread.of(self._lengths),
            distinct_2=self._distinct_2(),
            evenness=self._evenness / self._groups if self._groups else None,
            held_stance=self._share("held"),
            past_integration=self._share("late"),
            self_ended=self._share("self-ended"),
            finished=self._share("finished"),
        )

    def _share(self, name: str) -> Share:
        return Share.made(
            self._outcomes[name, True], self._outcomes[name, True] + self._outcomes[name, False]
        )

    def _offer(self, text: str) -> None:
        """Reservoir sampling: every message so far is equally likely to be in the sample."""
        self._offered += 1
        if len(self._sample) < SAMPLE_PAIRS:
            self._sample.append(text)
        elif (place := int(self._random.random() * self._offered)) < SAMPLE_PAIRS:
            self._sample[place] = text

    def _distinct_2(self) -> float | None:
        shuffled = random.Random(0).sample(self._sample, len(self._sample))
        pairs = list(islice((pair for text in shuffled for pair in pairwise(words(text))), SAMPLE_PAIRS))
        return 100 * len(set(pairs)) / SAMPLE_PAIRS if len(pairs) == SAMPLE_PAIRS else None


def evenness(room: Room) -> float | None:
    """Pielou's evenness of the students' message counts, silent members included."""
    counts = messages_per_student(room).values()
    total = sum(counts)
    if len(counts) < 2 or not total:
        return None
    return sum(count / total * math.log(total / count) for count in counts if count) / math.log(len(counts))


def stances_held(room: Room) -> Iterator[bool]:
    """For each student whose opening messages answer an opponent: whether none of those simply gave way."""
    stated = ((student.name, _STANCE.search(student.profile or "")) for student in room.students)
    sides = {name: found[1].lower() for name, found in stated if found}
    if len(set(sides.values())) < 2:
        return
    written: Counter[str] = Counter()
    held: dict[str, bool] = {}
    last_side = None
    for message in (message for message in room.messages if message.role == "student"):
        name, side = message.speaker, sides.get(message.speaker)
        written[name] += 1
        if side and last_side not in (None, side) and written[name] <= OPENING and not message.cue:
            gave_way = _GIVES_WAY.search(message.text) and not _DEMURS.search(message.text)
            held[name] = held.get(name, True) and not gave_way
        last_side = side
    yield from held.values()
