"""The analyses of Yang et al. (section 4.4), each of one room. Add up the counts for a corpus."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, product

from tutorium.codebook import Codebook
from tutorium.room import Room


def stage_steps(room: Room) -> Counter[tuple[int, int]]:
    """(stage, next stage) over consecutive judgments."""
    return Counter(pairwise(judgment.stage for _, judgment in room.judged()))


def stage_promotion(rooms: Iterable[Room], codebook: Codebook) -> list[list[float]]:
    """Percent of all steps, from the row's stage to the column's. Above the diagonal, groups move on."""
    steps: Counter[tuple[int, int]] = Counter()
    for room in rooms:
        steps.update(stage_steps(room))
    total = steps.total() or 1
    return [[100 * steps[start, end] / total for end in codebook.stage] for start in codebook.stage]


def intervention_gaps(room: Room) -> list[int]:
    """Student messages between consecutive tutor turns. A run of tutor messages is one turn."""
    turn, spoke_at = 0, {}
    for message in room.messages:
        if message.role == "student":
            turn += 1
        else:
            spoke_at[turn] = True
    return [later - earlier for earlier, later in pairwise(spoke_at)]


def messages_per_student(room: Room) -> Counter[str]:
    """By name, with 0 for a member who stayed silent."""
    counts = Counter({student.name: 0 for student in room.students})
    counts.update(message.speaker for message in room.messages if message.role == "student")
    return counts


def code_transitions(room: Room, *, across_feedback: bool = True) -> Counter[tuple[str, str]]:
    """(code before, code after) over each student's consecutive messages that have the tutor's between them.

    With `across_feedback=False`, over those that do not, which is what to compare the counts with.
    """
    transitions: Counter[tuple[str, str]] = Counter()
    last: dict[str, tuple[list[str], int]] = {}  # by student: codes, and tutor messages heard by then
    heard = 0
    for message in room.messages:
        if message.role == "tutor":
            heard += 1
            continue
        codes, heard_then = last.get(message.speaker, ([], 0))
        if (heard > heard_then) == across_feedback:
            transitions.update(product(codes, message.codes))
        last[message.speaker] = message.codes, heard
    return transitions


def most_raised(across: Counter[tuple[str, str]], without: Counter[tuple[str, str]]) -> list[tuple[str, str]]:
    """The code transitions whose share is larger across feedback than without it, by how much."""
    rises = {
        pair: count / across.total() - without[pair] / (without.total() or 1)
        for pair, count in across.items()
    }
    return sorted((pair for pair, rise in rises.items() if rise > 0), key=lambda pair: -rises[pair])
