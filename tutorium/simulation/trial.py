"""A trial: each arm talks the same starts through on the same luck, and a blind judge labels the result."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tutorium.agents.settings import DEFAULT_THRESHOLD
from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.errors import TutoriumError
from tutorium.models.model import GenerationError
from tutorium.room import Alternative, Parent, Room, Student
from tutorium.simulation.annotate import MESSAGES_AT_ONCE
from tutorium.simulation.arms import Arm, Tutors
from tutorium.simulation.discussion import Discussion, draws, reseeded
from tutorium.simulation.runner import each
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.streams import judged_or_noted, streams
from tutorium.simulation.trial_settings import TrialSettings


async def play(start: Room, arm: Arm, students: Students, settings: SimulateSettings) -> Room:
    """A copy of the room with at most `settings.turns` more student messages. Its own stay as they are."""
    room, kept = start.model_copy(deep=True), len(start.messages)
    settings = settings.model_copy(update={"turns": start.turns + settings.turns})
    with streams(room, students, *filter(None, [arm.tutor])) as opened:
        moderate = arm.moderator(settings, opened[-1])
        if arm.opening is not None:
            room.messages += [message.model_copy(deep=True) for message in arm.opening]
        elif kept and room.messages[-1].role == "student":
            await moderate(room)
            room.messages[kept - 1] = start.messages[-1].model_copy(deep=True)
        await Discussion(room, students, settings, opened[0]).run(moderate)
    return room


async def open_judge(tutors: Tutors, name: str | None) -> Tutor:
    """It sees an issue where one is likelier than none, whatever threshold the tutors are tried at."""
    return replace(await tutors.open(name), threshold=DEFAULT_THRESHOLD)


async def judge_blind(room: Room, judge: Tutor, settings: SimulateSettings, since: int = 0) -> None:
    """Label the messages from `since` on, from what the students said alone.

    The judge can't tell whether a tutor spoke, so it can't reward that. A tutor's own judgment stays as an
    alternative.
    """
    said = [message for message in room.messages if message.role == "student"]
    blind = Room(id=room.id, topic=room.topic, students=room.students, messages=said)
    first = sum(message.role == "student" for message in room.messages[:since])
    seed = draws(settings, room, "judge").getrandbits(30)

    async def label(at: int) -> None:
        own = said[at].judgment
        await judged_or_noted(said[at], judge.verdict(blind, at, stream, seed + at))
        if own and (judgment := said[at].judgment):
            judgment.alternatives = [Alternative(kind="judge", **own.model_dump(exclude_defaults=True))]

    with streams(blind, judge) as (stream,):
        await each(range(first, len(said)), label, MESSAGES_AT_ONCE)
    if not any(message.judgment for message in said[first:]):
        raise GenerationError(f"the judge labelled nothing: {said[-1].unjudged}")
    room.origin.tokens = dict(Counter(room.origin.tokens) + Counter(blind.origin.tokens))


def arm_of(room: Room) -> str:
    return room.origin.details["arm"]


def start_of(room: Room) -> str:
    """The rooms of one start differ in their arm alone."""
    return room.origin.details["start"]


def kept_of(room: Room) -> int:
    return room.origin.parent.at if room.origin.parent else 0


class Trial:
    def __init__(
        self,
        name: str,
        starts: Iterable[Room],
        arms: Sequence[Arm],
        students: Students,
        judge: Tutor | None,
        settings: TrialSettings,
    ) -> None:
        self.name, self.students, self.judge, self.settings = name, students, judge, settings
        self.arms = {arm.name: arm for arm in arms}
        self.plan = {f"{start.id}.{arm.name}": (start, arm) for start in starts for arm in arms}
        self.rooms_at_once = settings.rooms_at_once("student", "tutor")
        self.record: dict[str, Any] = settings.shaping() | {
            "student_model": students.name,
            "student_prompts": students.prompts.version,
            "judge": judge and judge.name,
            "judge_codebook": judge and judge.prompts.codebook.version,
            "judge_prompts": judge and judge.prompts.version,
        }
        self._groups: dict[str, list[Student]] = {}  # by start, once they have recalled what they know
        self._recalling: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def ids(self) -> list[str]:
        return list(self.plan)

    def starts(self) -> Iterator[Room]:
        return (start.model_copy(update={"id": room_id}) for room_id, (start, _) in self.plan.items())

    async def work(self, start: Room, attempt: int) -> Room:
        # Luck goes by a room's id, so it takes its arm's name only at the end.
        room_id, (start, arm) = start.id, self.plan[start.id]
        settings = reseeded(self.settings, attempt, arm.repeat)
        room = await play(await self._seated(start), arm, self.students, settings)
        if self.judge:
            await judge_blind(room, self.judge, settings, len(start.messages))
        room.id, origin = room_id, room.origin
        origin.parent = origin.parent or Parent(id=start.id, at=0)
        origin.details |= {"arm": arm.name, "start": start.id}
        origin.settings["arm"] = _arm_record(arm)
        roles = {"student": self.students, "tutor": arm.tutor, "judge": self.judge}
        origin.models = {role: agent.name for role, agent in roles.items() if agent}
        if labeller := self.judge or arm.tutor:
            origin.labels = origin.labels or "model-labelled"
            origin.codebook = labeller.prompts.codebook.version
        return room

    def check(self, room: Room) -> None:
        if room.id not in self.plan:
            return
        start, arm = self.plan[room.id]
        remedy = "Choose another name, or pass --overwrite to start again."
        if room.origin.settings.get("arm") != _arm_record(arm):
            raise TutoriumError(f"Room {room.id} was made when the arm '{arm.name}' was different. {remedy}")
        if _beginning(room, len(start.messages)) != _beginning(start, len(start.messages)):
            raise TutoriumError(f"Room {room.id} began with another topic, group or messages. {remedy}")
        self._groups[start.id] = room.students

    async def _seated(self, start: Room) -> Room:
        """The students recall once for all arms, since a server may answer the same seed differently."""
        if start.messages:
            return start
        room = start.model_copy(deep=True)
        async with self._recalling[start.id]:
            if start.id not in self._groups:
                with streams(room, self.students) as (stream,):
                    await Discussion(room, self.students, self.settings, stream).recall_knowledge()
                self._groups[start.id] = room.students
        room.students = self._groups[start.id]
        return room


def _arm_record(arm: Arm) -> dict[str, Any]:
    opening = {} if arm.opening is None else {"opening": [message.text for message in arm.opening]}
    return arm.record | opening | ({"repeat": arm.repeat} if arm.repeat else {})


def _beginning(room: Room, kept: int) -> Any:
    said = [(message.speaker, message.text) for message in room.messages[:kept]]
    return room.topic.model_dump(), [(student.name, student.profile) for student in room.students], said
