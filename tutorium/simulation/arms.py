"""An arm is one way of tutoring a room: a model, a user's function, or a control that is built in."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.agents.tutor import Tutor
from tutorium.errors import TutoriumError
from tutorium.models.model import Stream
from tutorium.room import Judgment, Message, Room
from tutorium.simulation.discussion import Moderator, draws, from_tutor, moderated_by
from tutorium.simulation.functions import TutorFunction, find_function, moderated_by_function, source_hash
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.streams import judged_or_noted
from tutorium.simulation.trial_settings import BUILT_IN

PLATITUDES = (
    "Thanks, everyone. Keep going.",
    "Interesting points so far. Carry on.",
    "I'm following along. Please continue.",
    "Good to see you all discussing this.",
    "Noted. Go on when you're ready.",
)


@dataclass(frozen=True)
class Arm:
    name: str
    moderator: Callable[[SimulateSettings, Stream], Moderator]
    record: dict[str, Any] = field(default_factory=dict)  # everything about it that shapes a room
    tutor: Tutor | None = None
    opening: Sequence[Message] | None = None  # said at a fork, in place of whatever it would say there
    repeat: int = 0  # how many arms before it are the same; each gets luck of its own


def silent() -> Arm:
    async def keep_quiet(room: Room) -> None:
        pass

    return Arm("silent", lambda settings, stream: keep_quiet, {"kind": "silent"})


def tutoring(tutor: Tutor, kind: str = "tutor") -> Arm:
    moderators: dict[str, Callable[..., Moderator]] = {
        "tutor": partial(moderated_by, write_withheld=False),
        "always": _always,
        "placebo": _placebo,
    }
    return Arm(kind, partial(moderators[kind], tutor), {"kind": kind} | tutor.record(), tutor)


class Tutors:
    """Opens tutors by name. MODEL@URL is one on a server of its own."""

    def __init__(self, cast: Cast) -> None:
        self.cast = cast
        self._open: dict[str | None, Tutor] = {}
        self.usual: str | None = None  # the one that is meant where none is named

    async def open(self, name: str | None = None) -> Tutor:
        name = name or self.usual
        if name not in self._open:
            cast, (model, url) = self.cast, _model_and_url(name or "")
            if url:
                elsewhere = {"tutor_server": (url,), "tutor_model": None, "model": None}
                cast = await cast.enter_async_context(Cast(cast.settings.model_copy(update=elsewhere)))
            self._open[name] = await cast.tutor(model or None)
        return self._open[name]


async def open_arms(given: Sequence[str | TutorFunction], tutors: Tutors) -> list[Arm]:
    """Each is SPEC or NAME=SPEC. Unless a tutor is set or listed, the first model is "the tutor"."""
    settings = tutors.cast.settings
    named = [_named(each, served=bool(settings.urls("tutor"))) for each in given]
    if not settings.tutor_model and "tutor" not in (spec for _, spec in named):
        models = (spec for _, spec in named if isinstance(spec, str) and spec not in BUILT_IN)
        tutors.usual = next(models, None)
    arms: list[Arm] = []
    names: Counter[str] = Counter()
    for name, spec in named:
        arm = await _open_arm(spec, tutors)
        names[name] += 1
        name = name if names[name] == 1 else f"{name}#{names[name]}"
        arms.append(replace(arm, name=name, repeat=sum(other == spec for _, other in named[: len(arms)])))
    return arms


def _named(given: str | TutorFunction, served: bool) -> tuple[str, str | TutorFunction]:
    if not isinstance(given, str):
        return getattr(given, "__name__", type(given).__name__).strip("<>"), given
    name, spec = found.groups() if (found := re.fullmatch(r"([\w.+-]+)=(.*)", given)) else (None, given)
    if not spec.strip():
        raise TutoriumError(f"The arm '{given}' is empty. Name a model, or one of {', '.join(BUILT_IN)}.")
    if function := find_function(spec, may_be_model=served):
        return name or spec.rpartition(":")[2], function
    return name or Path(_model_and_url(spec)[0]).name or "served", spec


async def _open_arm(spec: str | TutorFunction, tutors: Tutors) -> Arm:
    if not isinstance(spec, str):
        moderate = moderated_by_function(spec)
        return Arm("", lambda settings, stream: moderate, {"kind": "function", "source": source_hash(spec)})
    if spec == "silent":
        return silent()
    return tutoring(await tutors.open(), spec) if spec in BUILT_IN else tutoring(await tutors.open(spec))


def _model_and_url(name: str) -> tuple[str, str | None]:
    found = re.fullmatch(r"(.*?)@(https?://.*)", name)
    return (found[1], found[2]) if found else (name, None)


def _always(tutor: Tutor, settings: SimulateSettings, stream: Stream) -> Moderator:
    async def judge(room: Room) -> Judgment:
        at, seed = len(room.messages) - 1, draws(settings, room, "tutor").getrandbits(30)
        return await tutor.advise(room, at, await tutor.verdict(room, at, stream, seed), stream, seed)

    async def moderate(room: Room) -> None:
        message = room.messages[-1]
        await judged_or_noted(message, judge(room))
        if message.judgment and message.judgment.feedback:
            room.messages.append(from_tutor(message.judgment.feedback))

    return moderate


def _placebo(tutor: Tutor, settings: SimulateSettings, stream: Stream) -> Moderator:
    def platitude(room: Room) -> str:
        return PLATITUDES[(len(room.messages) - room.turns) % len(PLATITUDES)]

    return moderated_by(tutor, settings, stream, write_withheld=False, script=platitude)
