"""The tutor for a real group: give it each new message, and it returns its judgment."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from threading import Lock
from typing import Any, Literal, Self
from uuid import uuid4

from anyio.from_thread import BlockingPortal, start_blocking_portal

from tutorium.agents.cast import Cast
from tutorium.agents.settings import AgentSettings
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.models.model import Stream
from tutorium.room import MAX_MESSAGE_CHARS, TUTOR, Judgment, Message, Origin, Room, Student, Topic
from tutorium.simulation.discussion import moderated_by
from tutorium.simulation.settings import SimulateSettings


@contextmanager
def blocking_cast(settings: AgentSettings) -> Iterator[tuple[BlockingPortal, Cast]]:
    """Models on an event loop of their own, so that any thread can call them, a notebook's included."""
    with start_blocking_portal() as portal:
        cast = Cast(settings)
        try:
            yield portal, cast
        finally:
            portal.call(cast.aclose)


def typed(speaker: str, text: str, role: Literal["student", "tutor"] = "student") -> Message:
    if not (speaker.strip() and text.strip()):
        raise TutoriumError("A message needs a speaker and some text. Leave out empty ones.")
    if len(text) > MAX_MESSAGE_CHARS:
        raise TutoriumError(f"A message may have {MAX_MESSAGE_CHARS:,} characters at most. Split it.")
    return Message(speaker=speaker.strip(), role=role, text=text.strip())


class LiveTutor:
    """The options are those of `simulate` that concern the tutor: model, server, threshold, gap and so on.

    with LiveTutor("Should homework be abolished?", ["Ana", "Ben"], model="my-tutor") as tutor:
        if feedback := tutor.hear("Ana", "yes obviously").feedback:
            post(feedback)
    """

    room: Room  # everything so far

    def __init__(
        self, topic: str, students: Iterable[str] = (), *, config: StrPath | None = None, **options: Any
    ) -> None:
        self._settings, self._closed = SimulateSettings.of(config, **options), False
        self._first = self  # of the groups that share the model
        with ExitStack() as opened:
            self._portal, cast = opened.enter_context(blocking_cast(self._settings))
            self._tutor = self._portal.call(cast.tutor)
            self._seat(topic, students)
            self._opened = opened.pop_all()

    def hear(self, speaker: str, text: str) -> Judgment:
        """Judge a student's new message. If there is `feedback`, post it: the room holds it as said."""
        message = typed(speaker, text)
        with self._turn():
            if message.speaker not in (student.name for student in self.room.students):
                self.room.students.append(Student(name=message.speaker))
            self.room.messages.append(message)
            self._portal.call(self._moderate, self.room)
        if not message.judgment:
            raise TutoriumError(
                f"The tutor gave no judgment: {message.unjudged}. The message is kept, so go on."
            )
        return message.judgment

    def hear_teacher(self, text: str, speaker: str = TUTOR) -> None:
        """Note what a human teacher wrote. The tutor then leaves the same gap as after its own words."""
        with self._turn():
            self.room.messages.append(typed(speaker, text, "tutor"))

    def another_group(self, topic: str, students: Iterable[str] = ()) -> Self:
        """A tutor for another room that shares this one's model, and works until this one is closed."""
        with self._turn():
            other = copy(self)
            other._seat(topic, students)
        return other

    def close(self) -> None:
        with self._lock:
            if not (self._closed or self._first._closed):
                self._closed = True
                self._portal.call(self._tutor.model.release, self._stream)
                if self._first is self:
                    self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _seat(self, topic: str, students: Iterable[str]) -> None:
        if not topic.strip() or isinstance(students, str):
            raise TutoriumError("A live tutor needs the group's task as text, and a list of their names.")
        self.room = Room(
            id=f"live-{uuid4().hex[:8]}",
            topic=Topic(text=topic),
            students=[Student(name=name) for name in dict.fromkeys(name.strip() for name in students)],
            origin=Origin(
                source="live", settings={"live": self._tutor.record() | {"gap": self._settings.gap}}
            ),
        )
        self._tutor.sign(self.room)
        self._stream, self._lock = Stream(), Lock()
        self._moderate = moderated_by(self._tutor, self._settings, self._stream, write_withheld=False)
        if not self._settings.urls("tutor"):  # read the instructions now, while nobody is waiting
            self._portal.call(self._tutor.verdict, self.room, -1, self._stream)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._closed or self._first._closed:
                raise TutoriumError("This tutor is closed. Make a new LiveTutor.")
            yield
