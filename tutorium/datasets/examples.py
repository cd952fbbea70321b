"""The supervised examples that a room holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from tutorium.codebook import Codebook
from tutorium.errors import TutoriumError
from tutorium.models.folder import Role
from tutorium.models.model import Chat
from tutorium.prompts.prompts import CLOSE, CONTINUE, Prompts
from tutorium.room import Room, Student

Kind = Literal["verdict", "feedback", "student"]


@dataclass(frozen=True)
class Example:
    kind: Kind
    at: int  # the message that it judges or writes
    chat: Chat

    def row(self) -> dict[str, Any]:
        """In TRL's conversational prompt and completion form."""
        return {"prompt": self.chat.messages(), "completion": self.chat.completion()}


def examples(room: Room, prompts: Prompts, roles: Sequence[Role] = ("tutor",)) -> Iterator[Example]:
    """A field that the room lacks gives no example."""
    check_labels(room, prompts.codebook)
    if "tutor" in roles:
        for at, judgment in room.judged():
            yield Example("verdict", at, prompts.verdict(room, at, judgment))
            if judgment.issue and judgment.feedback:
                chat = prompts.feedback(room, at, judgment.issue, judgment.why, judgment.feedback)
                yield Example("feedback", at, chat)
    if "student" in roles:
        yield from _student_examples(room, prompts)


def check_labels(room: Room, codebook: Codebook) -> None:
    for at, judgment in room.judged():
        if fault := codebook.fault(judgment.stage, judgment.issue, judgment.trigger):
            raise TutoriumError(
                f"Room {room.id}, message {at + 1}: {fault}. Correct the label, or give the codebook that it "
                "was made with."
            )


def _student_examples(room: Room, prompts: Prompts) -> Iterator[Example]:
    """Simulation gives students knowledge and cues, which a room written in one go lacks.

    Half the time they are taken from what the student went on to say. Not always, or an uncued student would
    learn never to show an issue.
    """
    codebook, random = prompts.codebook, Random(room.id)
    simulated = "student" in room.origin.models
    students = {
        student.name: student if simulated or random.random() < 0.5 else _with_knowledge(student, room)
        for student in room.students
    }
    closing = _closing_message(room, codebook)
    for at, message in enumerate(room.messages):
        words = [
            next((codebook.code[code].word for code in message.codes if codebook.code.get(code) in kind), "")
            for kind in (codebook.self_regulation, codebook.co_regulation)
        ]
        if not all(words) or message.speaker not in students:
            continue
        shown = message.judgment.issue if message.judgment and random.random() < 0.5 else None
        words.append(CLOSE if at == closing else CONTINUE)
        cue = message.cue if simulated else shown
        yield Example(
            "student", at, prompts.student(room, at, students[message.speaker], cue, words, message.text)
        )


def _with_knowledge(student: Student, room: Room) -> Student:
    """The student, knowing beforehand the longest statement that they make early on."""
    early = room.messages[: len(room.messages) * 2 // 3]
    said = [message.text for message in early if message.speaker == student.name]
    sentences = [sentence for text in said for sentence in re.split(r"(?<=[.!?])\s+", text)]
    statements = [sentence for sentence in sentences if not re.search(r"\?|\b[Yy]our?\b", sentence)]
    if student.knowledge or not statements:
        return student
    return student.model_copy(update={"knowledge": [max(statements, key=len)]})


def _closing_message(room: Room, codebook: Codebook) -> int | None:
    """The message with which the students ended the discussion, if they did."""
    last = room.messages[-1].judgment if room.messages else None
    finished = room.origin.ended is None and last is not None and last.stage == codebook.stages[-1].id
    return len(room.messages) - 1 if finished or room.origin.ended in ("closed", "farewell") else None
