"""The room loop: a student writes, the tutor judges, and perhaps the group hears from it."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from random import Random

from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.models.model import GenerationError, Stream
from tutorium.room import TUTOR, Judgment, Message, Room
from tutorium.simulation.director import Plant
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.streams import judged_or_noted, streams
from tutorium.simulation.turns import next_speaker, only_farewells

SPEAKERS_PER_TURN = 3  # how many may fail to write a fit message before the room fails
TOO_SOON = "too soon after the last intervention"

# Is given the room after each student message, and may add a tutor's message to it.
Moderator = Callable[[Room], Awaitable[None]]


def draws(settings: SimulateSettings, room: Room, purpose: str) -> Random:
    """Each turn has draws of its own, so rooms that differ in their tutor alone stay on shared luck."""
    return Random(f"{settings.seed}/{room.id}/{room.turns}/{purpose}")


def reseeded(settings: SimulateSettings, *reasons: int) -> SimulateSettings:
    """Other luck for a second attempt, a repeated arm or another rollout. With all zeros, the same."""
    shift = sum(reason * 1_000_003**power for power, reason in enumerate(reasons, 1))
    return settings.model_copy(update={"seed": settings.seed + shift})


@dataclass(frozen=True)
class Discussion:
    room: Room  # grows in place
    students: Students
    settings: SimulateSettings
    stream: Stream
    plant: Plant | None = None
    people: Collection[str] = ()  # students who type for themselves

    async def run(self, moderate: Moderator) -> None:
        """Go on from the messages that the room has until it ends, and record why it did."""
        room = self.room
        room.origin.ended = None
        while not room.origin.ended:
            closes = await self.take_turn()
            await moderate(room)
            if closes and room.messages[-1].role == "student":
                room.origin.ended = "closed"
            elif self._may_close() and only_farewells(room):
                room.origin.ended = "farewell"
            elif room.turns >= self.settings.turns:
                room.origin.ended = "limit"

    async def take_turn(self) -> bool:
        """Add one student's message. True if they meant it as the last word."""
        room, random = self.room, draws(self.settings, self.room, "student")
        cued = self.plant.cued_student(room) if self.plant else None
        passed: list[str] = []
        rejected: list[str] = []
        for _ in range(SPEAKERS_PER_TURN):
            student = next_speaker(room, random, cued, passed, self.people)
            cue = self.plant.issue if self.plant and student.name == cued else None
            seed = random.getrandbits(30)
            turn = await self.students.speak(
                room, student, self.stream, seed, cue=cue, may_close=self._may_close()
            )
            rejected += turn.rejected
            if turn.message:
                turn.message.rejected = rejected
                room.messages.append(turn.message)
                return turn.closes
            passed.append(student.name)
        raise GenerationError(
            f"no student wrote a fit message at turn {room.turns + 1}: {', '.join(rejected)}"
        )

    async def recall_knowledge(self) -> None:
        """For a topic that brings no claims or facts, each student who knows nothing thinks of something."""
        room, random = self.room, draws(self.settings, self.room, "knowledge")
        if not (room.topic.claims or room.topic.facts or room.topic.answer):
            for student in room.students:
                seed = random.getrandbits(30)
                student.knowledge = student.knowledge or await self.students.recall(
                    room, student, self.stream, seed
                )

    def _may_close(self) -> bool:
        return self.room.turns >= self.settings.min_turns and (
            not self.plant or self.plant.is_done(self.room)
        )


def moderated_by(
    tutor: Tutor,
    settings: SimulateSettings,
    stream: Stream,
    *,
    write_withheld: bool = True,
    script: Callable[[Room], str] | None = None,
) -> Moderator:
    """Feedback that is withheld is still an example to train on. Elsewhere, writing it only takes time.

    With a `script`, the tutor picks the moments and the script gives the words.
    """

    async def judge(room: Room, too_soon: bool) -> Judgment:
        at, seed = len(room.messages) - 1, draws(settings, room, "tutor").getrandbits(30)
        judgment = await tutor.verdict(room, at, stream, seed)
        if not judgment.intervene or (too_soon and not write_withheld):
            return judgment
        if script:
            return judgment.model_copy(update={"feedback": script(room)})
        return await tutor.advise(room, at, judgment, stream, seed)

    async def moderate(room: Room) -> None:
        message = room.messages[-1]
        too_soon = any(earlier.role == "tutor" for earlier in room.messages[-settings.gap :])
        await judged_or_noted(message, judge(room, too_soon))
        if (judgment := message.judgment) and judgment.intervene and too_soon:
            judgment.withheld = judgment.withheld or TOO_SOON
        elif judgment and judgment.feedback:
            room.messages.append(from_tutor(judgment.feedback))

    return moderate


def from_tutor(text: str) -> Message:
    return Message(speaker=TUTOR, role="tutor", text=text)


async def discuss(
    room: Room, students: Students, tutor: Tutor, settings: SimulateSettings, plant: Plant | None = None
) -> Room:
    """A copy of the room, talked through to its end."""
    room = room.model_copy(deep=True)
    with streams(room, students, tutor) as (student_stream, tutor_stream):
        discussion = Discussion(room, students, settings, student_stream, plant)
        if not room.messages:
            await discussion.recall_knowledge()
        await discussion.run(moderated_by(tutor, settings, tutor_stream))
    return room
