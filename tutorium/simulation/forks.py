"""Forks: keep the first messages of a room, and simulate on from there in another way."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.datasets.rooms import Rooms, keep_apart, read_rooms, rereadable
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.progress import note
from tutorium.room import MAX_MESSAGE_CHARS, Origin, Parent, Room
from tutorium.simulation.arms import Arm, Tutors, open_arms, silent, tutoring
from tutorium.simulation.discussion import from_tutor
from tutorium.simulation.replay import find_room
from tutorium.simulation.runner import run_job
from tutorium.simulation.trial import Trial, open_judge
from tutorium.simulation.trial_settings import ForkSettings

INHERITED = ("gap", "min_turns", "temperature", "tutor_temperature", "top_p")


def fork(
    rooms: Rooms,
    at: int,
    out: StrPath | None = None,
    *,
    room: str | None = None,
    config: StrPath | None = None,
    overwrite: bool = False,
    **options: Any,
) -> list[Room]:
    """The forks of a room after its first `at` messages. The options are the fields of `ForkSettings`."""
    settings, sources = ForkSettings.of(config, **options), rereadable(rooms)
    if out:
        keep_apart(sources, out)
    parent = find_room(sources, room)
    start = cut(parent, at)
    if settings.feedback is not None and not 0 < len(settings.feedback.strip()) <= MAX_MESSAGE_CHARS:
        raise TutoriumError(
            "The feedback is empty or too long. For a tutor that says nothing, pass --silent."
        )
    inherited = {name: value for name, value in _made_with(parent).items() if name in INHERITED}
    settings = ForkSettings.of(
        **inherited | {name: getattr(settings, name) for name in settings.model_fields_set}
    )
    starts = [
        start.model_copy(update={"id": f"{start.id}.s{settings.seed}-{number + 1}"})
        for number in range(settings.samples or 1)
    ]
    ids: set[str] = set()

    async def open_trial(cast: Cast) -> Trial:
        trial = await _open(parent, starts, settings, cast)
        ids.update(trial.ids())
        return trial

    with TemporaryDirectory() as scratch:
        path = out or Path(scratch, "forks.jsonl")
        summary = run_job(open_trial, settings, path, overwrite)
        forks = [each for each in read_rooms(path) if each.id in ids]
    if summary.failed:
        failure = f"{len(summary.failed)} of {len(ids)} forks failed: {next(iter(summary.failed.values()))}."
        if not forks:
            raise TutoriumError(f"{failure} Try another --seed or --student-model.")
        note(failure)
    return forks


def cut(room: Room, at: int) -> Room:
    """A fork before anything is added. Its first messages are still other people's work, if they were."""
    if not 0 <= at <= len(room.messages):
        raise TutoriumError(f"Room {room.id} has {len(room.messages)} messages. Fork it at 0 to that many.")
    if not room.students:
        raise TutoriumError(
            f"Room {room.id} has no students to simulate. Import it again, naming the tutors."
        )
    credits = room.origin.model_dump(include={"labels", "credit", "licence"})
    origin = Origin(source="forked", parent=Parent(id=room.id, at=at), **credits)
    return room.model_copy(update={"id": f"{room.id}@{at}", "messages": room.messages[:at], "origin": origin})


async def _open(parent: Room, starts: list[Room], settings: ForkSettings, cast: Cast) -> Trial:
    tutors, at = Tutors(cast), len(starts[0].messages)
    given = [*settings.arms, *["silent"] * settings.silent]
    arms = await open_arms(given or ["tutor"] * (settings.feedback is None), tutors)
    if taken := {"feedback", "control"} & {arm.name for arm in arms}:
        raise TutoriumError(f"A fork has its own arm called '{taken.pop()}'. Name yours as NAME=ARM.")
    unchanged = await _unchanged(parent, tutors, settings) if settings.samples else None
    if settings.feedback:
        # It goes on as the control does, so that the two differ in this one message.
        onward = unchanged or tutoring(await tutors.open())
        arms.append(replace(onward, name="feedback", opening=[from_tutor(settings.feedback.strip())]))
    if unchanged:
        recorded = list(takewhile(lambda message: message.role == "tutor", parent.messages[at:]))
        arms.insert(0, replace(unchanged, name="control", opening=recorded))
    labels_itself = len(arms) == 1 and arms[0].tutor and not settings.judge
    judge = None if labels_itself else await open_judge(tutors, settings.judge)
    students = await cast.students()
    if parent.origin.models.get("student", students.name) != students.name:
        note(f"The students were played by {parent.origin.models['student']}, and now by {students.name}.")
    return Trial("fork", starts, arms, students, judge, settings)


async def _unchanged(parent: Room, tutors: Tutors, settings: ForkSettings) -> Arm:
    """The room's own tutor. One that was no model can't be run again, so the tutor stands in for it."""
    made_with = _made_with(parent)
    name, kind = made_with.get("tutor_model"), made_with.get("kind")
    untutored = kind == "silent" or (not name and parent.turns == len(parent.messages))
    if untutored and not settings.control:
        return silent()
    tutor = await tutors.open(settings.control)
    if tutor.name == name:
        tutor = replace(tutor, threshold=made_with.get("threshold", tutor.threshold))
        return tutoring(tutor, kind or "tutor")
    if name and not settings.control:
        raise TutoriumError(
            f"The control must be the tutor of room {parent.id}, which was {name}, not {tutor.name}. "
            "Give its name or folder as --control."
        )
    note(
        f"The control does at the fork what the room's own tutor did, and {tutor.name} stands in after that."
    )
    return tutoring(tutor)


def _made_with(room: Room) -> dict[str, Any]:
    """The settings of the runs in which a tutor could speak in the room."""
    recorded, jobs = room.origin.settings, ("simulate", "compare", "fork", "chat", "live", "arm")
    return {name: value for job in jobs for name, value in recorded.get(job, {}).items()}
