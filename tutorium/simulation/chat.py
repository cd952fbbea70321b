"""A person in a room with simulated students and the tutor."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from tutorium.datasets.rooms import write_rooms
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, sole_writer, vacant
from tutorium.models.model import GenerationError, Stream
from tutorium.progress import note
from tutorium.room import Room, Student, Topic
from tutorium.simulation.discussion import Discussion, moderated_by
from tutorium.simulation.live import blocking_cast, typed
from tutorium.simulation.simulate import Seating
from tutorium.simulation.trial_settings import ChatSettings


def chat(
    lines: Iterable[str],
    out: StrPath | None = None,
    *,
    show: Callable[[Room], None] = lambda room: None,
    config: StrPath | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Room:
    """Take each of `lines` as the person's message, or if it is empty as a pass, and let the others reply.

    `show` is given the room at the start and whenever it has grown. It is saved as often, so an interruption
    loses nothing. The options are the fields of `ChatSettings`.
    """
    settings = ChatSettings.of(config, **options)
    room = _seated(settings)
    if out is None:
        for _ in _talk(room, lines, settings):
            show(room)
        return room
    with sole_writer(Path(out)):
        if vacant(out, overwrite).is_dir():
            raise TutoriumError(f"{out} is a folder. Name a file to write.")
        try:
            for _ in _talk(room, lines, settings):
                _save(room, out)
                show(room)
        finally:
            _save(room, out)
    return room


def _seated(settings: ChatSettings) -> Room:
    """The person takes a drawn student's seat, and with it that student's share of the knowledge."""
    seating = Seating.read(settings)
    if settings.topic:
        seating = Seating(settings, [Topic(text=settings.topic)], seating.personas)
    room = next(seating.rooms())
    names = [student.name.casefold() for student in room.students]
    seat = names.index(settings.name.casefold()) if settings.name.casefold() in names else 0
    room.students[seat] = Student(name=settings.name, knowledge=room.students[seat].knowledge)
    room.origin.source, room.origin.details["person"] = "chat", settings.name
    room.id = f"chat-{uuid4().hex[:8]}"
    return room


def _talk(room: Room, lines: Iterable[str], settings: ChatSettings) -> Iterator[None]:
    """Yields whenever there is something new to show."""
    with blocking_cast(settings) as (portal, cast), suppress(KeyboardInterrupt):
        students, tutor = portal.call(cast.students), portal.call(cast.tutor)
        tutor.sign(room)
        room.origin.models["student"], room.origin.ended = students.name, "left"
        room.origin.settings["chat"] = settings.shaping() | tutor.record()
        discussion = Discussion(room, students, settings, Stream(), people=[settings.name])
        moderate = moderated_by(tutor, settings, Stream(), write_withheld=False)
        asked = re.compile(rf"@{re.escape(settings.name)}(?!\w)", re.IGNORECASE)

        def judged() -> Iterator[None]:
            yield
            portal.call(moderate, room)
            yield

        yield
        for line in lines:
            if line.strip():
                room.messages.append(typed(settings.name, line))
                yield from judged()
            for reply in range(min(settings.replies, len(room.students) - 1)):
                waits = (reply or line.strip()) and asked.search(room.messages[-1].text)
                if waits or room.turns >= settings.turns:
                    break
                try:
                    portal.call(discussion.take_turn)
                except GenerationError as error:
                    note(f"Nobody replied: {error}.")
                    break
                yield from judged()
            if room.turns >= settings.turns:
                room.origin.ended = "limit"
                return


def _save(room: Room, out: StrPath) -> None:
    if room.messages:
        write_rooms([room], out, overwrite=True)
