"""A room as one sequence of acts and task events."""

from collections.abc import Iterator
from typing import NamedTuple

from tutorium.discourse.labels import JUDGED, label_of
from tutorium.discourse.strategy.settings import StrategySettings
from tutorium.room import Message, Room

NO_SUBTASK = "start"  # before any message has named one


class Event(NamedTuple):
    symbol: str  # "tutor: ask question"; the other actors are "student" and "task"
    subtask: str = NO_SUBTASK

    def by(self, role: str) -> bool:
        return self.symbol.startswith(f"{role}: ")


Dialogue = list[Event]


def dialogue_of(room: Room, settings: StrategySettings) -> Dialogue:
    """A message without a subtask stays in the one before. One without the label adds no act."""
    events, subtask = [], NO_SUBTASK
    judged = settings.label in JUDGED and not any(
        settings.label in m.labels | m.columns for m in room.messages
    )
    for message in room.messages:
        if settings.subtask:
            subtask = label_of(message, settings.subtask) or subtask
        if judged:
            events += [Event(symbol, subtask) for symbol in _judged(message, settings.label)]
        elif act := label_of(message, settings.label):
            events.append(Event(f"{message.role}: {act}", subtask))
        if settings.events and (happened := label_of(message, settings.events)):
            events.append(Event(f"task: {happened}", subtask))
    return events


def _judged(message: Message, label: str) -> Iterator[str]:
    """A judgment sits on a student's message, but it is the tutor who makes it.

    Each gives one event, or a prediction would see part of the judgment that it predicts: an issue all but
    names its trigger.
    """
    judgment = message.judgment
    if label != "trigger":
        if judgment:
            yield f"tutor: {label_of(message, label)}"
        elif message.role == "tutor":
            yield "task: feedback heard"
    elif judgment and judgment.intervene and judgment.trigger:
        yield f"tutor: {judgment.trigger}"
    elif judgment:
        yield f"student: {label_of(message, 'issue')}"
