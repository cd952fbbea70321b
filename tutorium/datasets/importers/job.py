"""What an import is told, and the account that it gives of every row."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from tutorium.codebook import Codebook, default_codebook
from tutorium.errors import TutoriumError
from tutorium.settings import Settings, Several

NAMES_SHOWN = 8


class ImportSettings(Settings):
    speaker_column: str | None = Field(None, description="The header of the speakers' column.")
    text_column: str | None = Field(None, description="The header of the messages' column.")
    room_column: str | None = Field(None, description="The header of the column that tells rooms apart.")
    role_column: str | None = Field(None, description="The header of the column of 'student' or 'tutor'.")
    time_column: str | None = Field(None, description="The header of the times' column.")
    label_column: Several[str] = Field((), description="The header of a column of labels. Repeatable.")
    tutor: Several[str] = Field((), description="A speaker or role that is the tutor's. Repeatable.")
    topic: str | None = Field(None, description="The topic of rooms whose file states none.")
    labeller: str | None = Field(None, description="The person who made or corrected the judgments.")
    pseudonymize: bool = Field(False, description="Replace speakers' names, in the text too.")
    codebook: Path | None = Field(None, description="The codebook of the judgments, if it is your own.")

    @property
    def person(self) -> str | None:
        return f"person:{self.labeller}" if self.labeller else None


@dataclass
class ImportSummary:
    files: int = 0
    rooms: int = 0
    student_messages: int = 0
    tutor_messages: int = 0
    judgments: int = 0
    tutors: Counter[str] = field(default_factory=Counter)  # messages, by speaker
    skipped: Counter[str] = field(default_factory=Counter)  # rows that gave no message, by cause
    noted: Counter[str] = field(default_factory=Counter)  # what else the user should know, and how often
    skipped_files: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [
            f"Files: {self.files:,}. Rooms: {self.rooms:,}. Student messages: {self.student_messages:,}. "
            f"Tutor messages: {self.tutor_messages:,}. Judgments: {self.judgments:,}.",
            f"Tutors: {_some([name for name, _ in self.tutors.most_common()]) or 'none'}.",
            *(f"Rows skipped, {cause}: {count:,}." for cause, count in self.skipped.items() if count),
            *(f"{what}: {count:,}." for what, count in self.noted.items() if count),
        ]
        if self.skipped_files:
            lines.append(f"Files that hold no discussion: {_some(self.skipped_files)}.")
        return "\n".join(lines)


@dataclass
class Job:
    settings: ImportSettings = field(default_factory=ImportSettings)
    codebook: Codebook = field(default_factory=default_codebook)
    summary: ImportSummary = field(default_factory=ImportSummary)

    def skip(self, cause: str, rows: int = 1) -> None:
        self.summary.skipped[cause] += rows

    def note(self, what: str, times: int = 1) -> None:
        self.summary.noted[what] += times


class NoDiscussion(TutoriumError):
    """The file is of no known kind. That is a mistake if it was named, but not if it lay in a folder."""


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
