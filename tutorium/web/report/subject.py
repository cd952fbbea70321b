"""What a report is about: corpora, each read once in flat memory, and a run's folder."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tutorium.codebook import Codebook
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.discourse.comparison import Tally
from tutorium.errors import TutoriumError, explain
from tutorium.evaluation import analyses
from tutorium.evaluation.realism import evenness
from tutorium.evaluation.stats import stats
from tutorium.files import read_text
from tutorium.room import Room

POINTS = range(0, 101, 5)  # percent of the way through a room
SAMPLES = 3


class Corpus:
    """The statistics of some rooms, and the distributions behind them that charts need."""

    def __init__(self, rooms: Rooms, codebook: Codebook) -> None:
        self.stage_steps: Counter[tuple[int, int]] = Counter()
        self.stage_at: Counter[tuple[int, int]] = Counter()  # rooms, by (point, stage)
        self.judged_in: Counter[int] = Counter()  # by tenth of the room
        self.needed_in: Counter[int] = Counter()
        self.gaps: Counter[int] = Counter()
        self.per_student: Counter[int] = Counter()
        self.evenness: Counter[int] = Counter()  # in percent
        self.words: Counter[int] = Counter()
        self.across_feedback: Counter[tuple[str, str]] = Counter()
        self.without_feedback: Counter[tuple[str, str]] = Counter()
        self.talk = Tally()
        self.credits: set[str] = set()
        self.samples: list[Room] = []
        self.stats = stats(self._passing(rooms), codebook=codebook)

    def _passing(self, rooms: Rooms) -> Iterator[Room]:
        draw = random.Random(0)
        for seen, room in enumerate(read_rooms(rooms)):
            self._add(room)
            if seen < SAMPLES:
                self.samples.append(room)
            elif (place := draw.randint(0, seen)) < SAMPLES:  # reservoir sampling
                self.samples[place] = room
            yield room

    def _add(self, room: Room) -> None:
        said = [message for message in room.messages if message.role == "student"]
        for point in POINTS if said else ():
            if judgment := said[round(point * (len(said) - 1) / 100)].judgment:
                self.stage_at[point, judgment.stage] += 1
        for turn, message in enumerate(said):
            self.words[len(message.text.split())] += 1
            if message.judgment:
                tenth = int(10 * (turn + 0.5) / len(said))
                self.judged_in[tenth] += 1
                self.needed_in[tenth] += message.judgment.intervene
        if (even := evenness(room)) is not None:
            self.evenness[round(100 * even)] += 1
        if room.origin.credit:
            self.credits.add("; ".join(filter(None, [room.origin.credit, room.origin.licence])))
        self.talk.add(room)
        self.stage_steps.update(analyses.stage_steps(room))
        self.gaps.update(analyses.intervention_gaps(room))
        self.per_student.update(analyses.messages_per_student(room).values())
        self.across_feedback.update(analyses.code_transitions(room))
        self.without_feedback.update(analyses.code_transitions(room, across_feedback=False))


@dataclass(frozen=True)
class Subject:
    corpus: Corpus
    human: Corpus | None
    run: Path | None
    codebook: Codebook

    @property
    def corpora(self) -> dict[str, Corpus]:
        return {"these rooms": self.corpus} | ({"human rooms": self.human} if self.human else {})

    def results(self, suffix: str, kind: Any) -> dict[str, Any]:
        """The run's JSON files named STEP + suffix, each read as `kind`, by step in the order written."""
        found = {}
        paths = self.run.glob(f"*{suffix}") if self.run else ()
        for path in sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path)):
            step = path.parent.name if "/" in suffix else path.name.removesuffix(suffix)
            try:
                found[step] = TypeAdapter(kind).validate_json(read_text(path))
            except ValidationError as error:
                raise TutoriumError(f"{path}: {explain(error)}. Run that step again.") from None
        return found
