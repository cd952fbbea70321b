"""Who is speaking and in which role, and the room that their messages make."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from tutorium.datasets.importers.job import Job
from tutorium.errors import TutoriumError
from tutorium.room import MAX_MESSAGE_CHARS, MAX_MESSAGES, Message, Origin, Room, Student, Topic

Role = Literal["student", "tutor"]

UNKNOWN = "Unknown"
TUTOR_WORDS = (
    "teacher|tutor|instructor|facilitator|professor|lecturer|educator|moderator|mentor|coach|assistant|gpt"
)
STUDENT_WORDS = "students?|pupils?|learners?|participants?|user|human|child"
TITLES = "mrs?|ms|mx|miss|dr|prof"
_TUTOR = re.compile(rf"\b({TUTOR_WORDS})(\b|\d|_)|^(t|(?-i:TA|AI|ai)|bot|model)[ /]?r?\d*$|\(ta\)", re.I)
_STUDENT = re.compile(rf"\b({STUDENT_WORDS})(\b|\d|_)|^s[sn]? ?\d*$", re.I)
_TITLED = re.compile(rf"({TITLES})(\.\s*|\s+)\w", re.I)


@lru_cache(maxsize=4096)
def tidy_name(typed: str) -> str:
    return " ".join(unicodedata.normalize("NFC", typed).split()).rstrip(": ")


@lru_cache(maxsize=4096)
def role_of(name: str, tutors: tuple[str, ...] = ()) -> Role | None:
    """The role that a name or a role's cell shows, if any. Once tutors are named, "Ms." proves nothing."""
    if name.casefold() in (tidy_name(tutor).casefold() for tutor in tutors):
        return "tutor"
    name = unicodedata.normalize("NFKC", name)
    if _TUTOR.search(name) or (not tutors and _TITLED.match(name)):
        return "tutor"
    return "student" if _STUDENT.search(name) else None


def new_message(
    where: str, speaker: str, text: str, job: Job, role: Role | None = None, **fields: Any
) -> Message:
    if len(text) > MAX_MESSAGE_CHARS:
        raise TutoriumError(
            f"{where}: a message may have {MAX_MESSAGE_CHARS:,} characters at most. Split it."
        )
    speaker = tidy_name(speaker) or UNKNOWN
    role = role or role_of(speaker, job.settings.tutor) or "student"
    return Message(speaker=speaker, role=role, text=text, **fields)


def new_room(
    where: str, id: str, messages: list[Message], topic: Topic, origin: Origin, members: Sequence[str] = ()
) -> Room:
    """A room whose students are its `members` and all who speak as students. "ANN" and "Ann" are one."""
    if len(messages) > MAX_MESSAGES:
        raise TutoriumError(
            f"{where}: room '{id}' has over {MAX_MESSAGES:,} messages. "
            "Name the column that tells rooms apart with --room-column, or split the file."
        )
    spelling = {name.casefold(): name for name in members}
    for message in messages:
        if (name := spelling.setdefault(message.speaker.casefold(), message.speaker)) != message.speaker:
            message.speaker = name
    names = dict.fromkeys([*members, *(message.speaker for message in messages if message.role == "student")])
    return Room(
        id=id, topic=topic, students=[Student(name=n) for n in names], messages=messages, origin=origin
    )
