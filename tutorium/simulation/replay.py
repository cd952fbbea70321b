"""A recorded room, alone or beside another tutor's judgments of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.console import Group
from rich.text import Text

from tutorium.agents.cast import Cast
from tutorium.codebook import Codebook, read_codebook
from tutorium.datasets.reviews import verdict
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.errors import TutoriumError, suggest
from tutorium.files import StrPath
from tutorium.progress import note
from tutorium.room import Judgment, Room
from tutorium.simulation.annotate import judge_room
from tutorium.simulation.runner import run_async
from tutorium.simulation.settings import AnnotateSettings
from tutorium.simulation.transcript import heading, labels, line, plain, remarks


@dataclass(frozen=True)
class Replay:
    """Rich prints it as a transcript."""

    room: Room
    codebook: Codebook
    other: Room | None = None  # the same messages, with another tutor's judgments

    def differences(self) -> dict[int, Judgment]:
        """The other tutor's judgments whose stage, issue or action is not the recorded one, by index."""
        recorded = {at: verdict(judgment) for at, judgment in self.room.judged()}
        judged = self.other.judged() if self.other else ()
        return {at: judgment for at, judgment in judged if recorded.get(at) != verdict(judgment)}

    def __rich__(self) -> Group:
        return Group(heading(self.room), *self.messages(), *self._tally())

    def messages(self, since: int = 0) -> Iterator[Any]:
        differences, messages = self.differences(), self.room.messages
        for at in range(since, len(messages)):
            yield line(messages[at], at + 1)
            heard = messages[at + 1].text if at + 1 < len(messages) else None
            yield from remarks(messages[at], self.codebook, heard)
            if other := differences.get(at):
                yield from labels(other, self.codebook, mark="≠ ", style="yellow")

    def _tally(self) -> Iterator[Text]:
        if not self.other:
            return
        recorded, name = dict(self.room.judged()), self.other.origin.models["tutor"]
        both = [(verdict(recorded[at]), verdict(new)) for at, new in self.other.judged() if at in recorded]
        stage, issue, action = (sum(old[step] != new[step] for old, new in both) for step in range(3))
        tally = (
            f"Of {len(both)} judgments, it differs on {stage} stages, {issue} issues and {action} actions."
        )
        unjudged = sum(bool(message.unjudged) for message in self.other.messages)
        failed = f" It left {unjudged} messages unjudged." if unjudged else ""
        yield Text(plain(f"\n≠ marks {name}. {tally if both else 'The room had no judgments.'}{failed}"))


def replay(rooms: Rooms, room: str | None = None, *, config: StrPath | None = None, **options: Any) -> Replay:
    """The room with this id, or the first. A tutor that the options name judges it too."""
    settings, recorded = AnnotateSettings.of(config, **options), find_room(rooms, room)
    if not (settings.model or settings.tutor_model or settings.urls("tutor")):
        if unused := [name for name, value in options.items() if value is not None and name != "codebook"]:
            raise TutoriumError(f"No tutor runs, so {unused[0]} has no effect. Name one with --tutor-model.")
        return Replay(recorded, read_codebook(settings.codebook))

    async def judge() -> Replay:
        async with Cast(settings) as cast:
            tutor = await cast.tutor()
            other = await judge_room(recorded, tutor, () if settings.labels_only else None)
        return Replay(recorded, tutor.prompts.codebook, other)

    return run_async(judge())


def find_room(rooms: Rooms, room_id: str | None) -> Room:
    if room_id is None:
        first = list(islice(read_rooms(rooms), 2))
        if len(first) > 1:
            note(f"Taking the first room, {first[0].id}. Choose another with --room, such as {first[1].id}.")
        if first:
            return first[0]
    ids = []
    for room in read_rooms(rooms):
        if room.id == room_id:
            return room
        ids.append(room.id)
    if not ids:
        raise TutoriumError("There are no rooms here. Check the room file.")
    advice = suggest(str(room_id), ids)
    advice = advice if len(advice) < 200 else f"The first is {ids[0]}, and `tutorium view` lists them all."
    raise TutoriumError(f"There is no room '{room_id}'. {advice}")
