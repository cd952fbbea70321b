"""TalkMoves: transcript tables whose two tag columns hold teachers' and students' talk moves."""

import re
from collections import Counter

from tutorium.datasets.importers.job import Job
from tutorium.datasets.importers.speakers import Role
from tutorium.datasets.tables import Table, header_key
from tutorium.room import Message, Origin

CREDIT = "TalkMoves (Suresh et al., 2022), whose annotators made the talk_move labels"
LICENCE = "CC BY-NC-SA 4.0"
TAGS: dict[Role, str] = {"tutor": "teachertag", "student": "studenttag"}
MOVES: dict[Role, dict[str, str]] = {
    "tutor": {
        "1": "none",
        "2": "keeping everyone together",
        "3": "getting students to relate",
        "4": "restating",
        "5": "revoicing",
        "6": "marking",
        "7": "context",
        "8": "press for accuracy",
        "9": "press for reasoning",
    },
    "student": {
        "1": "none",
        "2": "relating to another student",
        "3": "asking for more information",
        "4": "making a claim",
        "5": "providing evidence",
    },
}
CONTEXT = "7 - context"  # also given to a student's sentence that a teacher's move refers to
_NUMBER = re.compile(r"\d+")


def tag_columns(table: Table) -> dict[Role, str]:
    """The header of each role's tags, or nothing if this is not a TalkMoves table."""
    headers = {header_key(name): name for name in table.header}
    return {role: headers[key] for role, key in TAGS.items()} if set(TAGS.values()) <= set(headers) else {}


def talkmoves_origin() -> Origin:
    return Origin(source="talkmoves", credit=CREDIT, licence=LICENCE)


def label_moves(messages: list[Message], columns: dict[Role, str], job: Job) -> None:
    """Give each message the move of its speaker's role. Any other tag stays among its columns."""
    votes: Counter[tuple[str, Role]] = Counter(
        (message.speaker, role)
        for message in messages
        for role, column in columns.items()
        if column in message.columns and _move(message.columns[column], role) not in (None, CONTEXT)
    )
    for message in messages:
        speaker = message.speaker
        # Many teachers go by a plain name, or share an "S" with the class, and only their tags tell.
        if votes[speaker, "tutor"] > votes[speaker, "student"] and columns["student"] not in message.columns:
            message.role = "tutor"
        if move := _move(message.columns.get(columns[message.role], ""), message.role):
            message.labels["talk_move"] = move
            del message.columns[columns[message.role]]
        elif any(column in message.columns for column in columns.values()):
            job.note("Messages whose only tag is no move of their speaker's role, kept in columns")


def _move(tag: str, role: Role) -> str | None:
    """The words of a tag were garbled when names were replaced, so its number decides."""
    number = match[0] if (match := _NUMBER.match(tag)) else ""
    return f"{number} - {MOVES[role][number]}" if number in MOVES[role] else None
