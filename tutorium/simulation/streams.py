"""The bookkeeping around an agent's work on one room: its stream, its tokens and its failures."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.models.folder import Role
from tutorium.models.model import GenerationError, Stream
from tutorium.room import Judgment, Message, Room

MOST_UNJUDGED = 0.1


@contextmanager
def streams(room: Room, *agents: Students | Tutor) -> Iterator[list[Stream]]:
    """A stream for each agent. Afterwards the room records what they cost, and how often the window slid."""
    opened = [Stream() for _ in agents]
    try:
        yield opened
    finally:
        for agent, stream in zip(agents, opened, strict=True):
            agent.model.release(stream)
    tokens: Counter[str] = Counter()
    for stream in opened:
        tokens.update(asdict(stream.usage))
    room.origin.tokens = dict(tokens)
    room.origin.details.pop("shortened", None)
    if shortened := max(_shortened(room, agent) for agent in agents):
        room.origin.details["shortened"] = shortened


async def judged_or_noted(message: Message, judging: Awaitable[Judgment]) -> None:
    """Put the judgment on the message or, if no legal one came, the cause."""
    try:
        message.judgment, message.unjudged = await judging, None
    except GenerationError as error:
        message.judgment, message.unjudged = None, str(error)


def require_verdicts(room: Room) -> None:
    """A stray message may stay unjudged. More means that the tutor isn't working, and the room must wait."""
    causes = [message.unjudged for message in room.messages if message.unjudged]
    if len(causes) > MOST_UNJUDGED * room.turns:
        raise GenerationError(f"the tutor gave too few verdicts: {causes[0]}")


def _shortened(room: Room, agent: Students | Tutor) -> int:
    """How many turns the agent met with early messages left out."""
    role: Role = "tutor" if isinstance(agent, Tutor) else "student"

    def has_slid(at: int) -> bool:
        return agent.prompts.start(role, room, at + 1) > 0

    first = bisect_left(range(len(room.messages)), True, key=has_slid)
    return sum(message.role == "student" for message in room.messages[first:])
