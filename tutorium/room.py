"""The room: the one record of a discussion, whether simulated, imported, annotated or forked."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import to_json

FORMAT = 1
TUTOR = "Tutor"
MAX_MESSAGE_CHARS = 100_000
MAX_MESSAGES = 50_000


class Record(BaseModel):
    """Fields that we don't know are kept, so what other scripts add to a room survives our commands."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Topic(Record):
    text: str
    answer: str | None = None  # the key, which no agent sees
    kind: str | None = None  # debate, problem or planning
    family: str | None = None  # topics of one family stay on one side of a split
    claims: dict[str, list[str]] = {}  # by stance; dealt to the students who hold that stance
    facts: list[str] = []  # dealt out so that no one student holds them all


class Student(Record):
    name: str
    profile: str | None = None  # the persona as its student model reads it
    traits: dict[str, Any] = {}  # what the profile was worded from
    knowledge: list[str] = []  # private to this student


class Probabilities(Record):
    """Renormalised over the legal options."""

    stage: dict[str, float] = {}
    issue: dict[str, float] = {}  # within the chosen stage, by id or "none"
    intervene: float | None = None  # P(some issue) x P(speak | likeliest issue)


class Alternative(Record):
    """What else could have stood in a judgment's place."""

    kind: Literal["judge", "replaced", "candidate", "rollout"]
    by: str | None = None
    score: float | None = None
    stage: int | None = None
    issue: str | None = None
    intervene: bool | None = None
    trigger: str | None = None
    why: str | None = None
    feedback: str | None = None


class Judgment(Record):
    """The tutor's reading of a room just after one student message."""

    stage: int
    issue: str | None
    intervene: bool  # the need to speak, whether or not the group heard anything
    trigger: str | None = None
    why: str | None = None
    feedback: str | None = None  # what the tutor would say
    withheld: str | None = None  # why a needed intervention was not delivered
    by: str | None = None  # "model:NAME" or "person:NAME"; without it, origin.labels holds
    confirmed_by: list[str] = []  # the reviewers who accepted it as it is
    trigger_by: str | None = None  # a reviewer who added just this
    feedback_by: str | None = None
    probabilities: Probabilities | None = None
    reasons: dict[str, str] = {}  # by step, from the stepwise protocol
    alternatives: list[Alternative] = []

    @model_validator(mode="after")
    def _speaks_about_an_issue(self) -> Self:
        if self.intervene and self.issue is None:
            raise ValueError("a judgment that intervenes must name an issue")
        return self


class RatedReply(Record):
    """A tutor's possible reply to a message, with people's ratings of it by dimension."""

    by: str
    text: str
    ratings: dict[str, str] = {}


class Message(Record):
    speaker: str
    role: Literal["student", "tutor"]
    text: str = Field(max_length=MAX_MESSAGE_CHARS)
    codes: list[str] = []  # the student's own regulation codes
    judgment: Judgment | None = None
    unjudged: str | None = None  # why the tutor gave no legal verdict here
    cue: str | None = None  # the issue that a director privately asked this message to show
    rejected: list[str] = []  # the fault of each draft that was thrown away before this one
    time: str | None = None
    labels: dict[str, str] = {}  # an imported corpus's own labels, talk moves, dialogue acts
    columns: dict[str, str] = {}  # an imported table's other columns
    replies: list[RatedReply] = []


class Parent(Record):
    id: str
    at: int  # how many of its messages the fork kept


class Origin(Record):
    source: str = "unknown"
    labels: str | None = None  # who made the judgments, such as "model-labelled"
    credit: str | None = None
    licence: str | None = None
    ended: str | None = None  # why the room ended
    parent: Parent | None = None
    models: dict[str, str] = {}  # by role
    settings: dict[str, Any] = {}  # those that shaped the content, the seed among them
    codebook: str | None = None
    tokens: dict[str, int] = {}
    details: dict[str, Any] = {}  # whatever else its source knows about the whole room


class Room(Record):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    id: str
    topic: Topic
    students: list[Student]
    messages: list[Message] = Field(default=[], max_length=MAX_MESSAGES)
    origin: Origin = Field(default_factory=Origin)

    @property
    def turns(self) -> int:
        return sum(message.role == "student" for message in self.messages)

    def judged(self) -> Iterator[tuple[int, Judgment]]:
        """Each judgment, with the index of the message that it follows."""
        return ((at, message.judgment) for at, message in enumerate(self.messages) if message.judgment)

    def fingerprint(self) -> str:
        """A hash of what the students said, which outlasts relabelling, renaming and a change of id."""
        said = [message.text.split() for message in self.messages if message.role == "student"]
        return hashlib.sha256(to_json(said)).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        """The stored form: the six fixed keys, and inside them only what is set."""
        stored = self.model_dump(mode="json", exclude_defaults=True)
        return {
            "format": FORMAT,
            "id": self.id,
            "topic": {"text": self.topic.text, "answer": None} | stored["topic"],
            "students": stored["students"],
            "messages": stored.get("messages", []),
            "origin": {"source": self.origin.source} | stored.get("origin", {}),
        }

    def to_line(self) -> bytes:
        return to_json(self.to_dict()) + b"\n"
