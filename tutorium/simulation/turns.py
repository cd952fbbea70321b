"""Who speaks next, and when a group has only goodbyes left."""

import re
from collections.abc import Collection
from random import Random

from tutorium.room import Room, Student

LONGEST_RUN = 2  # messages in a row by one student
PATIENCE = 3  # rounds of silence after which a student is sure to be heard
AGAIN, MENTIONED, NAMED, CUED = 0.15, 12, 4, 6  # how these change a student's chance

_FAREWELL = re.compile(r"(?i)\b(?:(?:good)?bye|see (?:you|ya)|good ?night|thanks?|cheers|you'?re welcome)\b")


def next_speaker(
    room: Room,
    random: Random,
    cued: str | None = None,
    passed: Collection[str] = (),
    people: Collection[str] = (),
) -> Student:
    """`passed` names those who just failed to write anything, and sit this turn out if others can speak.

    `people` names the students who type for themselves, and are never picked.
    """
    speakers = [message.speaker for message in room.messages if message.role == "student"]
    last_spoke = {speaker: turn for turn, speaker in enumerate(speakers, 1)}
    silent = {student.name: len(speakers) - last_spoke.get(student.name, 0) for student in room.students}
    played = [student for student in room.students if student.name not in people]
    able = [s for s in played if speakers[-LONGEST_RUN:] != [s.name] * LONGEST_RUN] or played
    able = [student for student in able if student.name not in passed] or able
    quietest = max(able, key=lambda student: silent[student.name])
    if silent[quietest.name] >= PATIENCE * len(room.students):
        return quietest
    latest = room.messages[-1].text if room.messages else ""

    def chance(student: Student) -> float:
        weight = student.traits.get("talkativeness", 3) * (1 + silent[student.name] / len(room.students))
        if speakers[-1:] == [student.name] and room.messages[-1].role == "student":
            weight *= AGAIN
        elif mention := re.search(rf"(@|\b){re.escape(student.name)}\b", latest, re.IGNORECASE):
            weight *= MENTIONED if mention[1] else NAMED
        return weight * (CUED if student.name == cued else 1)

    return random.choices(able, [chance(student) for student in able])[0]


def only_farewells(room: Room) -> bool:
    """Whether the last three messages each say thanks or goodbye, and next to nothing besides."""

    def is_farewell(text: str) -> bool:
        rest, farewells = _FAREWELL.subn("", text)
        return farewells > 0 and "?" not in rest and len(re.findall(r"\w+", rest)) <= 3

    latest = room.messages[-3:]
    return len(latest) == 3 and all(is_farewell(message.text) for message in latest)
