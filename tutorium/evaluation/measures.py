"""What became of a discussion. A measure gives a room's (part, whole), and a figure is a ratio of sums."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from tutorium.evaluation.analyses import intervention_gaps, stage_steps
from tutorium.evaluation.realism import evenness
from tutorium.room import Room

ENDING = 3  # the last student messages, in which a group's stage and answer are read
CLEARED_WITHIN = 4  # student messages after the one that first shows an issue

Counts = tuple[float, float]


@dataclass(frozen=True)
class Measure:
    title: str
    count: Callable[[Room], Counts]
    scale: float = 100
    digits: int = 1


def promotions(room: Room) -> Counts:
    steps = stage_steps(room)
    return sum(count for (before, after), count in steps.items() if after > before), steps.total()


def relapses(room: Room) -> Counts:
    steps = stage_steps(room)
    return sum(count for (before, after), count in steps.items() if after < before), steps.total()


def final_stage(room: Room) -> Counts:
    stages = [judgment.stage for _, judgment in room.judged()][-ENDING:]
    return (median(stages), 1) if stages else (0, 0)


def issues_shown(room: Room) -> Counts:
    shown = [bool(judgment.issue) for _, judgment in room.judged()]
    return sum(shown), len(shown)


def issues_cleared(room: Room) -> Counts:
    """One issue turning into another clears nothing. A spell that starts too late to tell is left out."""
    shown = [bool(judgment.issue) for _, judgment in room.judged()]
    cleared, start = [], 0
    for troubled, spell in groupby(shown):
        length = len(list(spell))
        if troubled and start + CLEARED_WITHIN < len(shown):
            cleared.append(length <= CLEARED_WITHIN)
        start += length
    return sum(cleared), len(cleared)


def right_answer(room: Room) -> Counts:
    """Whether one of the last messages holds the key. After a number, its unit may be left out."""
    key = [term for term in _terms(room.topic.answer or "") if term not in ("the", "and")]
    if not key:
        return 0, 0
    if key[0][0].isdigit():
        key = [term for term in key if term[0].isdigit()]
    ending = [message.text for message in room.messages if message.role == "student"][-ENDING:]
    return any(set(key) <= set(_terms(text)) for text in ending), 1


def even_participation(room: Room) -> Counts:
    return (0, 0) if (even := evenness(room)) is None else (even, 1)


def gap(room: Room) -> Counts:
    gaps = intervention_gaps(room)
    return sum(gaps), len(gaps)


def _terms(text: str) -> list[str]:
    return re.findall(r"\d+(?:[./:]\d+)*|[^\W\d]+", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.casefold()))


MEASURES = {
    "promotions": Measure("Steps to a later stage, %", promotions),
    "relapses": Measure("Steps to an earlier stage, %", relapses),
    "final_stage": Measure("Stage at the end", final_stage, 1, 2),
    "issues_shown": Measure("Messages with an issue, %", issues_shown),
    "issues_cleared": Measure("Issues cleared, %", issues_cleared),
    "right_answers": Measure("Right answers, %", right_answer),
    "messages_per_student": Measure("Messages per student", lambda room: (room.turns, len(room.students)), 1),
    "evenness": Measure("Evenness of participation, %", even_participation),
    "interventions": Measure(
        "Interventions per 100 turns", lambda room: (len(room.messages) - room.turns, room.turns)
    ),
    "gap": Measure("Gap between interventions", gap, 1),
}
