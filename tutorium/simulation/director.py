"""The director privately cues one student to show a chosen issue, so that rare issues occur in a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from tutorium.codebook import Codebook
from tutorium.errors import TutoriumError
from tutorium.room import Room

CUED_MESSAGES = 3
TURNS_PER_STAGE = 5  # about the pace of the starter corpus


@dataclass(frozen=True)
class Plant:
    issue: str
    student: str
    turn: int  # student messages before the cue starts

    def is_done(self, room: Room) -> bool:
        return sum(message.cue == self.issue for message in room.messages) >= CUED_MESSAGES

    def cued_student(self, room: Room) -> str | None:
        return self.student if room.turns >= self.turn and not self.is_done(room) else None


def issues_to_plant(wanted: Sequence[str], codebook: Codebook, seed: int) -> list[str]:
    """The order in which rooms get their issue. Going round it covers them all evenly."""
    issues = list(codebook.issue) if list(wanted) == ["balanced"] else list(wanted)
    if unknown := [issue for issue in issues if issue not in codebook.issue]:
        raise TutoriumError(
            f"plant: the codebook has no issue '{unknown[0]}'. Give ids such as 2.4, or balanced."
        )
    return Random(seed).sample(issues, len(issues))


def plan_plant(issue: str, room: Room, codebook: Codebook, turns: int, random: Random) -> Plant:
    """Timed for the issue's stage by the count of turns, so that it doesn't depend on the tutor under test."""
    pace = min(TURNS_PER_STAGE, turns / (len(codebook.stages) + 1))
    turn = int(pace * (codebook.stages.index(codebook.stage_of[issue]) + random.random() / 2))
    return Plant(issue, random.choice(room.students).name, turn)
