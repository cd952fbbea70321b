"""Review files: people's decisions about a corpus's judgments, one a line, only ever appended."""

import codecs
import hashlib
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock
from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator

from tutorium.datasets.rooms import STARTER
from tutorium.errors import TutoriumError, explain
from tutorium.files import StrPath
from tutorium.room import MAX_MESSAGE_CHARS, Judgment, Room

FORMAT = 1
SUFFIX = ".reviews.jsonl"
LINE_START = b'{"format":1,"reviewer":'

# How a message came before its reviewer. Blind labelling follows the random order, with the judgment hidden.
Mode = Literal["random", "uncertain", "blind"]
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Label(BaseModel):
    """What a reviewer holds to be right, in full even where it repeats the judgment."""

    stage: int
    issue: str | None
    intervene: bool
    trigger: str | None = None
    feedback: str | None = Field(default=None, max_length=MAX_MESSAGE_CHARS)

    @model_validator(mode="after")
    def _speaks_about_an_issue(self) -> Self:
        if self.intervene and self.issue is None:
            raise ValueError("a label that intervenes must name an issue")
        return self


class Decision(BaseModel):
    format: Literal[1] = 1
    reviewer: Reviewer
    room: str
    at: int = Field(ge=0)  # the index of the message
    seen: str  # from `prefix_hashes`, so that a room made again under the same id inherits nothing
    mode: Mode
    label: Label | None  # None takes back the reviewer's earlier decision
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))

    @property
    def blind(self) -> bool:
        return self.mode == "blind"

    def accepts(self, judgment: Judgment) -> bool:
        """Whether the label matches all that the judgment states and the reviewer could have matched."""
        if self.label is None or verdict(self.label) != verdict(judgment):
            return False
        if not judgment.intervene:
            return True
        same_feedback = (self.label.feedback or "").split() == (judgment.feedback or "").split()
        return judgment.trigger in (None, self.label.trigger) and (
            same_feedback or self.blind or not judgment.feedback
        )


def verdict(label: Label | Judgment) -> tuple[int, str | None, bool]:
    return label.stage, label.issue, label.intervene


def review_file(rooms: StrPath) -> Path:
    """Where a corpus's reviews are kept: beside it or, for the installed starter, in the current folder."""
    if str(rooms) in STARTER:
        return Path(f"{str(rooms).replace(':', '-')}{SUFFIX}")
    return Path(rooms).with_suffix(SUFFIX)


def prefix_hashes(room: Room) -> list[str]:
    """For each message, a hash of all that a reviewer reads to judge it."""
    digest = hashlib.sha256(room.topic.text.encode())
    hashes = []
    for message in room.messages:
        digest.update(f"\0{message.speaker}\0{message.text}".encode())
        hashes.append(digest.hexdigest()[:16])
    return hashes


def sample_rank(room: str, at: int) -> bytes:
    """A message's place in the random order, which is the same for all reviewers so that they overlap."""
    return hashlib.blake2b(f"{room}\0{at}".encode(), digest_size=8).digest()


def append_decision(path: StrPath, decision: Decision) -> None:
    """Put the decision on disk before returning. Any number of threads and processes may call this."""
    with FileLock(f"{path}.lock"), Path(path).open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.seek(0)
                tail = file.read().rpartition(b"\n")[2]
                if _torn(tail):
                    file.truncate(file.tell() - len(tail))
                else:
                    file.write(b"\n")
        file.write(decision.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_decisions(paths: Iterable[StrPath]) -> list[Decision]:
    """The decisions that stand, oldest first: each reviewer's last on each message, unless taken back."""
    made = sorted((decision for path in paths for decision in _read_file(path)), key=lambda each: each.time)
    last = {(each.reviewer, each.room, each.at, each.seen): each for each in made}
    return sorted((each for each in last.values() if each.label), key=lambda each: each.time)


def _read_file(path: StrPath) -> Iterable[Decision]:
    lines = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8).split(b"\n")
    if _torn(lines[-1]):
        lines.pop()
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield Decision.model_validate_json(line)
        except ValidationError as error:
            where = f"{path}, line {number}"
            if error.errors()[0]["loc"] == ("format",):
                raise TutoriumError(
                    f"{where}: this version reads review format {FORMAT}. Upgrade it."
                ) from None
            raise TutoriumError(f"{where} is not a review ({explain(error)}). Mend or delete it.") from None


def _torn(tail: bytes) -> bool:
    """Whether a last line is a write that a crash cut short, which no reviewer was told had been saved."""
    try:
        Decision.model_validate_json(tail.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        ours = tail.startswith(LINE_START) or LINE_START.startswith(tail)
        return ours and error.errors()[0]["type"] == "json_invalid"
    return False
