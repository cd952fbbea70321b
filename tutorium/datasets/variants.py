"""Copies of a room that mean the same, so that a model can't learn labels from names or from a message's place."""

import re
from collections.abc import Sequence
from random import Random

from tutorium.room import Alternative, Judgment, Room

CONTEXT = 2  # student messages after a cut whose labels rested too much on what was cut


def variant(room: Room, names: Sequence[str], number: int) -> Room:
    """The room with other names from `names`. Every other copy, by chance, also starts midway."""
    random = Random(f"{room.id}/{number}")
    copy = _renamed(room, names, random)
    copy.id, copy.origin.details["variant"] = f"{room.id}~{number}", number
    if random.random() < 0.5 and room.turns >= 12:
        copy.messages = copy.messages[random.randrange(2, len(room.messages) // 2) :]
        for message in [message for message in copy.messages if message.role == "student"][:CONTEXT]:
            message.judgment, message.codes = None, []
    return copy


def _renamed(room: Room, names: Sequence[str], random: Random) -> Room:
    copy = room.model_copy(deep=True)
    # A name that also occurs in lower case, as "will" does, or in the topic, may mean something else there.
    words = set(re.findall(r"(?<![@\w])[a-z]\w*", " ".join(message.text for message in room.messages)))
    words |= set(re.findall(r"\w+", room.topic.text.lower()))
    old = [
        student.name
        for student in room.students
        if len(student.name) > 2 and student.name.lower() not in words
    ]
    free = [name for name in names if name not in {student.name for student in room.students}]
    if not old or len(old) > len(free):
        return copy
    new = dict(zip(old, random.sample(free, len(old)), strict=True))
    new |= {name.lower(): other.lower() for name, other in new.items() if name.lower() not in new}
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(new, key=len, reverse=True)))})\b")

    def swap(text: str) -> str:
        return pattern.sub(lambda name: new[name[0]], text)

    for student in copy.students:
        student.name = new.get(student.name, student.name)
    for message in copy.messages:
        message.speaker, message.text = new.get(message.speaker, message.speaker), swap(message.text)
        if judgment := message.judgment:
            advice: list[Judgment | Alternative] = [judgment, *judgment.alternatives]
            for said in advice:
                said.why, said.feedback = said.why and swap(said.why), said.feedback and swap(said.feedback)
    return copy
