"""Writing and ranking a tutor's replies to dialogues that already exist."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.agents.replies.candidates import Candidate, Moment, actual_reply, stored_candidates
from tutorium.agents.replies.filters import candidate_fault
from tutorium.agents.replies.rankers import Ranker, load_ranker, ranked
from tutorium.agents.tutor import Tutor
from tutorium.codebook import read_codebook
from tutorium.datasets.examples import check_labels
from tutorium.datasets.rooms import Rooms, distinct, keep_apart, read_rooms, rereadable, spread
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.prompts.replies.prompts import read_reply_templates
from tutorium.room import Room
from tutorium.simulation.annotate import rooms_judged_at_once
from tutorium.simulation.reply_settings import ReplySettings
from tutorium.simulation.runner import each, run_job
from tutorium.simulation.streams import streams
from tutorium.simulation.summary import Summary

MOMENTS_AT_ONCE = 4  # of one room; each has a request going for most of its candidates


def generate_replies(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> Summary:
    """Copy the rooms into `out` with ranked `replies`, or finish it. The options are `ReplySettings`."""
    settings, sources = ReplySettings.of(config, **options), rereadable(rooms)
    keep_apart(sources, out)
    read = list(spread(distinct(sources), settings.limit))
    if not any(_places(room, settings) for room in read):
        raise TutoriumError(
            "No tutor speaks in these rooms. Leave out --at tutor, to reply at their ends."
            if settings.at == "tutor"
            else "These rooms have no messages to reply to."
        )
    return run_job(partial(Replying.open, read, settings), settings, out, overwrite)


def rank_replies(
    rooms: Rooms, ranker: Ranker | StrPath | None = None, *, codebook: StrPath | None = None
) -> list[Room]:
    """Copies of the rooms in which each message's `replies` are filtered, scored, and put best first."""
    ranker, scheme = load_ranker(ranker), read_codebook(codebook)
    copies, name = [room.model_copy(deep=True) for room in read_rooms(rooms)], ranker.name
    if not any(message.replies for room in copies for message in room.messages):
        raise TutoriumError("These rooms hold no replies to rank. `tutorium reply generate` writes some.")
    for room in copies:
        for at, message in enumerate(room.messages):
            if candidates := stored_candidates(room, at):
                moment = Moment.of(room, at, scheme)
                for one in candidates:
                    one.score, one.fault = None, one.fault or candidate_fault(one.text, moment)
                message.replies = [one.stored() for one in ranked(candidates, moment, ranker)]
                room.origin.models["ranker"] = name
    return copies


def picks(rooms: Rooms, *, written_only: bool = False) -> Iterator[tuple[Moment, Candidate | None]]:
    """At each moment that has ranked replies, the best, or None if every one was filtered out."""
    for room in read_rooms(rooms):
        for at in range(len(room.messages)):
            if found := [one for one in stored_candidates(room, at) if one.prompt or not written_only]:
                yield Moment(room, at), None if found[0].fault else found[0]


class Replying:
    name = "reply"

    def __init__(self, rooms: list[Room], settings: ReplySettings, tutor: Tutor) -> None:
        self.rooms, self.settings, self.tutor = {room.id: room for room in rooms}, settings, tutor
        self.rooms_at_once = rooms_judged_at_once(settings)
        self.record = settings.shaping() | tutor.record()
        del self.record["limit"]

    @classmethod
    async def open(cls, rooms: list[Room], settings: ReplySettings, cast: Cast) -> "Replying":
        templates, tutor = read_reply_templates(settings.reply_prompts), await cast.tutor()
        assert tutor.ensemble
        if settings.reply_prompts and tutor.ensemble.tuned:
            raise TutoriumError(f"{tutor.name} answers only its own prompt. Leave out --reply-prompts.")
        for room in rooms:
            check_labels(room, tutor.prompts.codebook)
        return cls(rooms, settings, replace(tutor, ensemble=replace(tutor.ensemble, templates=templates)))

    def ids(self) -> list[str]:
        return list(self.rooms)

    def starts(self) -> Iterator[Room]:
        return iter(self.rooms.values())

    async def work(self, start: Room, attempt: int) -> Room:
        room, tutor = start.model_copy(deep=True), self.tutor

        async def reply(at: int) -> None:
            message = room.messages[at]
            seed = Random(f"{self.settings.seed + attempt}/{room.id}/{at}").getrandbits(30)
            issue = message.judgment.issue if message.judgment else None
            written = await tutor.candidates(start, at, issue, stream, seed)
            # An earlier run's replies would pass for this one's, unless someone has rated them since.
            others = [one for one in stored_candidates(room, at) if one.ratings or not one.prompt]
            for one in written:
                one.by = f"model:{tutor.name}"
            for one in others:
                one.prompt, one.single = None, False
            message.replies = [one.stored() for one in (*written, *others)]

        with streams(room, tutor) as (stream,):
            await each(_places(room, self.settings), reply, MOMENTS_AT_ONCE)
        room.origin.models["ranker"] = self.record["ranker"]
        return room

    def check(self, room: Room) -> None:
        start = self.rooms.get(room.id, room)
        if [message.text for message in start.messages] != [message.text for message in room.messages]:
            raise TutoriumError(
                f"Room {room.id} has changed since its replies were written. Pass --overwrite."
            )


def _places(room: Room, settings: ReplySettings) -> list[int]:
    everywhere = range(len(room.messages))
    return (
        list(everywhere[-1:]) if settings.at == "end" else [at for at in everywhere if actual_reply(room, at)]
    )
