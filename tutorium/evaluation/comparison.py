"""Comparing tutors by what becomes of the groups that they tutor."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.errors import TutoriumError
from tutorium.evaluation.analyses import code_transitions, intervention_gaps, stage_steps
from tutorium.evaluation.measures import MEASURES, Counts
from tutorium.evaluation.resampling import Estimate, divide
from tutorium.room import Room
from tutorium.simulation.trial import arm_of, kept_of, start_of

FEWEST_ROOMS = 8  # for an interval
HALVES = 2000

Transitions = dict[str, dict[str, int]]  # counts, by what came before and then by what came after


class Figure(Estimate):
    rooms: int  # in which there was something to measure

    @property
    def excludes_zero(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


class ArmResult(BaseModel):
    tutor: str | None
    figures: dict[str, Figure]  # by measure
    differences: dict[str, Figure]  # from the baseline, on the same groups
    stage_steps: Transitions
    gaps: dict[int, int]  # counts, by student messages between two interventions
    codes_across_feedback: Transitions
    codes_without_feedback: Transitions
    unjudged: int


class Comparison(BaseModel):
    baseline: str
    judge: str | None
    students: str | None
    rooms: int  # in each arm
    left_out: int  # groups that some arm failed to finish
    arms: dict[str, ArmResult]


def compare_rooms(rooms: Rooms, arms: Sequence[str] = ()) -> Comparison:
    """Compare the rooms that `compare` or `fork` wrote, with no model. Of a fork, only what it added."""
    tallies: dict[str, dict[str, _Tally]] = {arm: {} for arm in arms}  # by arm, then by start
    models: dict[str, dict[str, str]] = {}
    for room in read_rooms(rooms):
        if not {"arm", "start"} <= room.origin.details.keys():
            raise TutoriumError(f"Room {room.id} belongs to no arm. `tutorium compare` makes such rooms.")
        if not arms or arm_of(room) in arms:
            tallies.setdefault(arm_of(room), {})[start_of(room)] = _Tally.of(room)
            models[arm_of(room)] = room.origin.models
    starts = dict.fromkeys(start for arm in tallies.values() for start in arm)
    whole = [start for start in starts if all(start in arm for arm in tallies.values())]
    if not whole:
        raise TutoriumError(
            "No group was finished by every arm. Run it again, or try another --student-model."
        )
    paired = {name: [arm[start] for start in whole] for name, arm in tallies.items()}
    baseline = next(iter(paired))
    return Comparison(
        baseline=baseline,
        judge=models[baseline].get("judge"),
        students=models[baseline].get("student"),
        rooms=len(whole),
        left_out=len(starts) - len(whole),
        arms={
            name: _result(arm, None if name == baseline else paired[baseline], models[name].get("tutor"))
            for name, arm in paired.items()
        },
    )


def measured(counts: Sequence[Counts], baseline: Sequence[Counts] | None = None, scale: float = 1) -> Figure:
    """The ratio of sums, less the baseline's on the same groups if given.

    The interval is the middle 95% of the figure over random halves of the groups. For a mean difference
    that is the sign-flip test inverted, so it holds with few rooms, where the bootstrap's is too narrow.
    """
    table = np.array([counts] if baseline is None else [counts, baseline], dtype=float)  # (arms, groups, 2)
    taken = np.random.default_rng(0).integers(2, size=(HALVES + 1, table.shape[1]))
    taken[0] = 1
    sums = taken @ table  # (arms, all groups and then each half, 2)
    ratios = scale * divide(sums[..., 0], sums[..., 1])
    figures = (ratios[0] - ratios[1:].sum(axis=0)).round(9)
    rooms, value = int((table[..., 1] > 0).sum(axis=1).min()), None if np.isnan(figures[0]) else figures[0]
    if rooms < FEWEST_ROOMS:
        return Figure(value=value, rooms=rooms)
    low, high = np.nanpercentile(figures[1:], [2.5, 97.5], method="inverted_cdf")
    return Figure(value=value, interval=(low, high), rooms=rooms)


@dataclass(frozen=True)
class _Tally:
    counts: dict[str, Counts]
    steps: Counter[Any]
    gaps: Counter[int]
    across: Counter[Any]
    without: Counter[Any]
    unjudged: int

    @classmethod
    def of(cls, room: Room) -> "_Tally":
        room = room.model_copy(update={"messages": room.messages[kept_of(room) :]})
        return cls(
            {name: measure.count(room) for name, measure in MEASURES.items()},
            stage_steps(room),
            Counter(intervention_gaps(room)),
            code_transitions(room),
            code_transitions(room, across_feedback=False),
            sum(bool(message.unjudged) for message in room.messages),
        )


def _result(arm: list[_Tally], baseline: list[_Tally] | None, tutor: str | None) -> ArmResult:
    def figures(against: list[_Tally] | None) -> dict[str, Figure]:
        return {
            name: measured(
                [room.counts[name] for room in arm],
                [room.counts[name] for room in against] if against else None,
                measure.scale,
            )
            for name, measure in MEASURES.items()
        }

    def total(part: Callable[[_Tally], Counter[Any]]) -> Iterable[tuple[Any, int]]:
        counts: Counter[Any] = Counter()
        for room in arm:
            counts.update(part(room))
        return sorted(counts.items())

    return ArmResult(
        tutor=tutor,
        figures=figures(None),
        differences=figures(baseline) if baseline else {},
        stage_steps=_nested(total(lambda room: room.steps)),
        gaps=dict(total(lambda room: room.gaps)),
        codes_across_feedback=_nested(total(lambda room: room.across)),
        codes_without_feedback=_nested(total(lambda room: room.without)),
        unjudged=sum(room.unjudged for room in arm),
    )


def _nested(counts: Iterable[tuple[tuple[Any, Any], int]]) -> Transitions:
    nested: Transitions = defaultdict(dict)
    for (before, after), count in counts:
        nested[str(before)][str(after)] = count
    return nested
