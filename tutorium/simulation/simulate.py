"""Making a corpus: many rooms, each with its own topic and students."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from math import lcm
from random import Random
from typing import Any

from pydantic_core import to_json

from tutorium.agents.cast import Cast
from tutorium.agents.personas import draw_group
from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.datasets.personas import read_personas
from tutorium.datasets.topics import read_topics
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.room import Origin, Room, Student, Topic
from tutorium.simulation.director import issues_to_plant, plan_plant
from tutorium.simulation.discussion import discuss, draws, reseeded
from tutorium.simulation.runner import run_job
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.streams import require_verdicts
from tutorium.simulation.summary import Summary


def simulate(
    out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> Summary:
    """Simulate rooms into the file `out`, or finish it. The options are the fields of `SimulateSettings`."""
    settings = SimulateSettings.of(config, **options)
    return run_job(partial(Simulation.open, Seating.read(settings)), settings, out, overwrite)


class Seating:
    """The topic and the students of each room. They rest on the seed and the room's number alone."""

    def __init__(
        self, settings: SimulateSettings, topics: Sequence[Topic], personas: Sequence[Student]
    ) -> None:
        if 0 < len(personas) < settings.min_students:
            raise TutoriumError(
                f"{settings.personas} has too few students for a group of {settings.min_students}."
            )
        self.settings, self.topics, self.personas = settings, topics, personas

    @classmethod
    def read(cls, settings: SimulateSettings) -> "Seating":
        topics = read_topics(settings.topics)
        if not settings.topics:  # a user's topics go in their own order
            Random(settings.seed).shuffle(topics)
        return cls(settings, topics, read_personas(settings.personas) if settings.personas else [])

    def ids(self) -> list[str]:
        return [f"s{self.settings.seed}-{number}" for number in range(1, self.settings.rooms + 1)]

    def rooms(self) -> Iterator[Room]:
        largest = min(self.settings.max_students, len(self.personas) or self.settings.max_students)
        for place, room_id in enumerate(self.ids()):
            topic, random = self.topics[place % len(self.topics)], Random(room_id)
            group = draw_group(
                topic, random.randint(self.settings.min_students, largest), random, self.personas
            )
            yield Room(id=room_id, topic=topic, students=group, origin=Origin(source="simulated"))


class Simulation:
    name = "simulate"

    def __init__(self, seating: Seating, students: Students, tutor: Tutor) -> None:
        self.settings, self.students, self.tutor = seating.settings, students, tutor
        self.ids, self.starts, self.topics = seating.ids, seating.rooms, len(seating.topics)
        self.rooms_at_once = self.settings.rooms_at_once("student", "tutor")
        self.planted = issues_to_plant(self.settings.plant, students.prompts.codebook, self.settings.seed)
        self.record = self.settings.shaping() | tutor.record()
        self.record |= {
            "student_model": students.name,
            "student_prompts": students.prompts.version,
            "topics": _digest(seating.topics),
            "personas": _digest(seating.personas),
        }

    @classmethod
    async def open(cls, seating: Seating, cast: Cast) -> "Simulation":
        return cls(seating, await cast.students(), await cast.tutor())

    async def work(self, start: Room, attempt: int) -> Room:
        settings = reseeded(self.settings, attempt)
        plant = None
        if self.planted:
            # Topics go round too. Slipping by one whenever both start over gives each topic every issue.
            number = int(start.id.rpartition("-")[2])
            slips = (number - 1) // lcm(self.topics, len(self.planted))
            issue = self.planted[(number + slips) % len(self.planted)]
            codebook = self.students.prompts.codebook
            plant = plan_plant(issue, start, codebook, settings.turns, draws(settings, start, "plant"))
        room = await discuss(start, self.students, self.tutor, settings, plant)
        require_verdicts(room)
        room.origin.models["student"] = self.students.name
        self.tutor.sign(room)
        return room

    def check(self, room: Room) -> None:
        pass


def _digest(records: Sequence[Topic | Student]) -> str | None:
    content = to_json([record.model_dump(exclude_defaults=True) for record in records])
    return hashlib.sha256(content).hexdigest()[:8] if records else None
