"""A comparison of tutors as tables for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from tutorium.codebook import Codebook
from tutorium.evaluation.analyses import most_raised
from tutorium.evaluation.comparison import (
    FEWEST_ROOMS,
    ArmResult,
    Comparison,
    Figure,
    Transitions,
    compare_rooms,
)
from tutorium.evaluation.measures import MEASURES
from tutorium.evaluation.resampling import Estimate
from tutorium.evaluation.tables import ABSENT, shown, side_by_side, table
from tutorium.room import Room
from tutorium.simulation.replay import Replay
from tutorium.simulation.transcript import heading, plain
from tutorium.simulation.trial import arm_of, kept_of, start_of

SHIFTS = 3  # metacognition transitions shown for each arm
LEAD_IN = 3  # messages shown from before a fork


def arm_tables(comparison: Comparison, *, details: bool = False, codebook: Codebook | None = None) -> Group:
    """`details` adds stage promotion step by step, the gaps, and the metacognition transitions."""
    arms = comparison.arms
    size = f"{comparison.rooms:,} room{'s' * (comparison.rooms != 1)} in each arm"
    parts = side_by_side(size, {name: _values(arm) for name, arm in arms.items()})
    differences = {name: _differences(arm) for name, arm in arms.items() if arm.differences}
    parts += side_by_side(f"Difference from {comparison.baseline}, on the same groups", differences)
    if details:
        parts += side_by_side("Stage promotion, % of steps", _promotions(comparison))
        parts += side_by_side("Gap between interventions, % of gaps", _gaps(comparison))
        words = {id: f"{id} {code.word}" for id, code in codebook.code.items()} if codebook else {}
        if shifts := [[name, *shift] for name, arm in arms.items() for shift in _shifts(arm, words)]:
            header = ["", "a student's codes", "times", "% across", "% elsewhere"]
            parts.append(table("Metacognition: the transitions most raised across feedback", header, shifts))
    return Group(*parts, Text("\n".join(_notes(comparison)), style="dim"))


def fork_tables(forks: Sequence[Room], codebook: Codebook) -> Group:
    """How the first sample went on in each arm and, if there are several arms, how they compare."""
    first, kept = forks[0], kept_of(forks[0])
    parent = first.origin.parent.id if first.origin.parent else first.id
    before = first.model_copy(update={"id": parent, "messages": first.messages[:kept]})
    parts: list[RenderableType] = [
        heading(before),
        *Replay(before, codebook).messages(max(kept - LEAD_IN, 0)),
    ]
    for fork in forks:
        if start_of(fork) == start_of(first):
            parts += [Rule(Text(plain(arm_of(fork)))), *Replay(fork, codebook).messages(kept)]
    if len({arm_of(fork) for fork in forks}) > 1:
        parts += [Rule(), arm_tables(compare_rooms(forks))]
    return Group(*parts)


def flat(transitions: Transitions) -> Counter[tuple[str, str]]:
    return Counter({(old, new): count for old, row in transitions.items() for new, count in row.items()})


def _values(arm: ArmResult) -> Iterator[tuple[str, str]]:
    for name, measure in MEASURES.items():
        yield measure.title, shown(Estimate(value=arm.figures[name].value), measure.digits)


def _differences(arm: ArmResult) -> Iterator[tuple[str, str]]:
    for name, measure in MEASURES.items():
        yield measure.title, _difference(arm.differences[name], measure.digits)


def _difference(figure: Figure, digits: int) -> str:
    if figure.value is None:
        return ABSENT
    mark = " *" if figure.excludes_zero else "" if figure.interval else " (too few)"
    return f"{'+' * (figure.value > 0)}{shown(figure, digits)}{mark}"


def _promotions(comparison: Comparison) -> dict[str, list[tuple[str, str]]]:
    steps = {name: flat(arm.stage_steps) for name, arm in comparison.arms.items()}
    onward = sorted(
        {(int(old), int(new)) for each in steps.values() for old, new in each if int(old) < int(new)}
    )
    return {
        name: [(f"{old} → {new}", _percent(each[str(old), str(new)], each.total())) for old, new in onward]
        for name, each in steps.items()
    }


def _gaps(comparison: Comparison) -> dict[str, list[tuple[str, str]]]:
    """From 1 to 10 messages, as in the paper."""
    columns = {}
    for name, arm in comparison.arms.items():
        counts = Counter(min(gap, 11) for gap in Counter(arm.gaps).elements())
        if counts:
            columns[name] = [
                (str(gap) if gap < 11 else "more", _percent(counts[gap], counts.total()))
                for gap in range(1, 12)
            ]
    return columns


def _shifts(arm: ArmResult, words: dict[str, str]) -> Iterator[list[str]]:
    across, without = flat(arm.codes_across_feedback), flat(arm.codes_without_feedback)
    for pair in most_raised(across, without)[:SHIFTS]:
        yield [
            " → ".join(words.get(code, code) for code in pair),
            str(across[pair]),
            *(_percent(c[pair], c.total()) for c in (across, without)),
        ]


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}" if whole else ABSENT


def _notes(comparison: Comparison) -> Iterator[str]:
    arms = comparison.arms
    differences = [
        each for arm in arms.values() for each in arm.differences.values() if each.value is not None
    ]
    if tested := sum(figure.interval is not None for figure in differences):
        yield (
            "Brackets hold 95% intervals over rooms, and * marks those that exclude 0. "
            f"Luck alone would mark about {tested / 20:.1f} of these {tested}."
        )
    if tested < len(differences):
        yield f"Too few rooms to tell: an interval takes {FEWEST_ROOMS} that have something to measure."
    yield f"Stages and issues are model-labelled by {comparison.judge}, from the students' messages alone."
    if own := [name for name, arm in arms.items() if arm.tutor and arm.tutor == comparison.judge]:
        yield f"The judge also tutors {', '.join(own)}, and may favour its own ways. --judge sets another."
    if all(arm.figures["issues_shown"].value == 0 for arm in arms.values()):
        yield "The judge saw no issue in any arm, so it can't tell them apart by issues. Try a stronger one."
    if comparison.left_out:
        yield f"Groups left out of every arm, because one arm failed on them: {comparison.left_out}."
    for name, arm in arms.items():
        if arm.unjudged:
            yield f"The judge left {arm.unjudged} messages of {name} unjudged, which are not counted."
