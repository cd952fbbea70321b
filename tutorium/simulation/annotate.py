"""Having a tutor judge every student message of rooms that already exist."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

from pydantic_core import to_json

from tutorium.agents.cast import Cast
from tutorium.agents.tutor import Tutor
from tutorium.datasets.rooms import Rooms, distinct, keep_apart, read_rooms, rereadable
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.models.loading import ModelSettings
from tutorium.room import Alternative, Judgment, Room
from tutorium.simulation.runner import each, run_job
from tutorium.simulation.settings import AnnotateSettings
from tutorium.simulation.streams import judged_or_noted, require_verdicts, streams
from tutorium.simulation.summary import Summary

MESSAGES_AT_ONCE = 32  # of one room, as branches of one tree


def annotate(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> Summary:
    """Judge the rooms into the file `out`, or finish it. The options are the fields of `AnnotateSettings`."""
    settings, sources = AnnotateSettings.of(config, **options), rereadable(rooms)
    keep_apart(sources, out)
    contents = {room.id: _content(room) for room in distinct(sources)}
    return run_job(partial(Annotation.open, sources, contents, settings), settings, out, overwrite)


async def judge_room(room: Room, tutor: Tutor, advise_at: Collection[int] | None = None) -> Room:
    """A copy with the tutor's judgment of each student message, from the messages up to that one.

    Feedback is written where the tutor would speak or, if `advise_at` is given, after just those messages.
    """
    judged = room.model_copy(deep=True)
    turns = [at for at, message in enumerate(room.messages) if message.role == "student"]

    async def judge(at: int) -> Judgment:
        seed = Random(f"{tutor.settings.seed}/{room.id}/{at}").getrandbits(30)
        judgment = await tutor.verdict(room, at, stream, seed)
        advises = judgment.intervene if advise_at is None else at in advise_at
        return await tutor.advise(room, at, judgment, stream, seed) if advises else judgment

    with streams(judged, tutor) as (stream,):
        for first in range(0, len(turns), MESSAGES_AT_ONCE):
            batch = turns[first : first + MESSAGES_AT_ONCE]
            await each(batch, lambda at: judged_or_noted(judged.messages[at], judge(at)), len(batch))
    tutor.sign(judged)
    return judged


async def judge_rooms(
    rooms: Sequence[Room],
    tutor: Tutor,
    advise_at: Callable[[Room], Collection[int] | None],
    advance: Callable[[], None] = lambda: None,
) -> list[Room]:
    """`judge_room` for rooms in memory, several at once."""
    judged = list(rooms)

    async def judge(place: int) -> None:
        judged[place] = await judge_room(rooms[place], tutor, advise_at(rooms[place]))
        advance()

    await each(range(len(rooms)), judge, rooms_judged_at_once(tutor.settings))
    return judged


class Annotation:
    name = "annotate"

    def __init__(
        self, rooms: Rooms, contents: dict[str, bytes], settings: AnnotateSettings, tutor: Tutor
    ) -> None:
        self.rooms, self.contents, self.settings, self.tutor = rooms, contents, settings, tutor
        self.rooms_at_once = rooms_judged_at_once(settings)
        self.record = settings.shaping() | tutor.record()

    @classmethod
    async def open(
        cls, rooms: Rooms, contents: dict[str, bytes], settings: AnnotateSettings, cast: Cast
    ) -> "Annotation":
        return cls(rooms, contents, settings, await cast.tutor())

    def ids(self) -> list[str]:
        return list(self.contents)

    def starts(self) -> Iterator[Room]:
        return read_rooms(self.rooms)

    async def work(self, start: Room, attempt: int) -> Room:
        room = await judge_room(start, self.tutor, () if self.settings.labels_only else None)
        require_verdicts(room)
        for at, old in start.judged():
            _keep_earlier(room, at, old, old.by or start.origin.labels)
        return room

    def check(self, room: Room) -> None:
        if self.contents.get(room.id, _content(room)) != _content(room):
            raise TutoriumError(
                f"Room {room.id} has changed since it was annotated. Pass --overwrite to start again."
            )


def rooms_judged_at_once(settings: ModelSettings) -> int:
    """Fewer than in a simulation, since each room has many requests going."""
    return settings.concurrency or settings.rooms_at_once("tutor") // 8


def _keep_earlier(room: Room, at: int, old: Judgment, by: str | None) -> None:
    """The label that the message had stays, as an alternative or, beside `unjudged`, as it was."""
    message = room.messages[at]
    if message.judgment is None or message.role == "tutor":
        message.judgment = old.model_copy(update={"by": by})
    else:
        # What lost to the old judgment did not lose to the new one, so it stays inside the old.
        judges = [other for other in old.alternatives if other.kind == "judge"]
        own = old.model_copy(
            update={"alternatives": [other for other in old.alternatives if other not in judges]}
        )
        earlier = Alternative(kind="judge", by=by, **own.model_dump(exclude={"by"}, exclude_defaults=True))
        message.judgment.alternatives += [*judges, earlier]


def _content(room: Room) -> bytes:
    said = [room.topic.text, [(message.speaker, message.role, message.text) for message in room.messages]]
    return hashlib.sha256(to_json(said)).digest()[:8]
