"""Persona files: a table or JSON Lines with one student each. What a file leaves out is drawn later."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from tutorium.datasets.records import is_json, read_records
from tutorium.datasets.tables import header_key, is_table, read_tables
from tutorium.datasets.topics import side_of
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, existing, read_text
from tutorium.progress import note
from tutorium.room import TUTOR, Student

WORDS = ("subject", "level", "mood", "style", "stance")
SCALES = ("motivation", "focus", "curiosity", "confidence", "agreeableness", "talkativeness")
STEPS = {"low": 1, "medium": 3, "high": 5} | {str(n): n for n in range(1, 6)}
HEADERS = {name: [name] for name in (*WORDS, *SCALES)} | {
    "name": ["name", "first name", "student", "student name", "full name"],
    "profile": ["profile", "persona", "description", "bio"],
    "knowledge": ["knowledge", "prior knowledge", "knows"],
    "age": ["age", "age (years)"],
    "subject": ["subject", "major", "field"],
    "level": ["level", "education", "grade"],
    "mood": ["mood", "emotion"],
    "style": ["style", "speaking style"],
    "stance": ["stance", "side", "position"],
    "agreeableness": ["agreeableness", "readiness to go along"],
    "talkativeness": ["talkativeness", "talkative"],
}
FIELD = {header_key(spelling): name for name, spellings in HEADERS.items() for spelling in spellings}


def read_personas(path: StrPath) -> list[Student]:
    """The students of a file. One without a name has the name ""."""
    if existing(path).is_dir():
        raise TutoriumError(f"{path} is a folder. Name a personas file.")
    students: list[Student] = []
    named = {TUTOR.casefold()}
    unread: dict[str, None] = {}
    for where, given in _entries(path):
        unread |= dict.fromkeys(key for key in given if header_key(key) not in FIELD)
        fields = {FIELD[header_key(key)]: value for key, value in given.items() if key not in unread}
        if not fields:
            raise TutoriumError(f"{where}: it holds none of {', '.join(HEADERS)}. Fill one in or delete it.")
        student = _student(fields, where)
        if student.name and student.name.casefold() in named:
            raise TutoriumError(f"{where}: the name '{student.name}' is taken. Give each student their own.")
        named.add(student.name.casefold())
        students.append(student)
    if not students:
        raise TutoriumError(f"{path} holds no personas. Give it a header with any of: {', '.join(HEADERS)}.")
    if unread:
        note(f"{path}: these columns are not used: {', '.join(unread)}.")
    return students


def _entries(path: StrPath) -> Iterator[tuple[str, dict[str, Any]]]:
    if is_table(path) or not is_json(text := read_text(path)):
        for table in read_tables(path, HEADERS):
            yield from ((f"{table.where}, row {row.number}", row.cells) for row in table.rows)
        return
    for where, record in read_records(text, path):
        if not isinstance(record, dict) or not isinstance(traits := record.pop("traits", None) or {}, dict):
            raise TutoriumError(f'{where}: this is not a persona. Write it as {{"name": "...", "age": 20}}.')
        yield where, {key: value for key, value in (traits | record).items() if value not in (None, "")}


def _student(fields: dict[str, Any], where: str) -> Student:
    knowledge = fields.pop("knowledge", [])
    lines = knowledge if isinstance(knowledge, list) else str(knowledge).splitlines()
    said = {name: str(value).strip() for name, value in fields.items()}
    return Student(
        name=said.pop("name", ""),
        profile=said.pop("profile", None),
        traits={name: _trait(name, said[name], where) for name in ("age", *WORDS, *SCALES) if name in said},
        knowledge=[str(line).strip() for line in lines if str(line).strip()],
    )


def _trait(name: str, typed: str, where: str) -> int | str:
    if name in WORDS:
        return (side_of(typed) or typed) if name == "stance" else typed
    plain = re.sub(r"[.,]0+$", "", unicodedata.normalize("NFKC", typed).lower())
    if name == "age":
        if not re.fullmatch(r"[1-9]\d?|1[01]\d", plain):
            raise TutoriumError(f"{where}: the age is '{typed}'. Write it in whole years, or leave it empty.")
        return int(plain)
    if plain not in STEPS:
        raise TutoriumError(f"{where}: {name} is '{typed}'. Write 1 to 5, or low, medium or high.")
    return STEPS[plain]
