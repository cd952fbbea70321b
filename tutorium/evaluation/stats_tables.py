"""Corpus statistics as tables for a terminal, a column for each corpus."""

from collections.abc import Callable, Iterator, Mapping

from rich.console import Group

from tutorium.evaluation.realism import Share, Spread
from tutorium.evaluation.stats import Stats
from tutorium.evaluation.tables import ABSENT, side_by_side

Rows = Iterator[tuple[str, str]]


def stats_tables(corpora: Mapping[str, Stats]) -> Group:
    sections: dict[str, Callable[[Stats], Rows]] = {
        "Corpus": _corpus,
        "Stages: share of judged messages (SD of messages per room)": _stages,
        "Tutor": _tutor,
        "Students": _students,
        "Issues: messages": _issues,
    }
    tables = []
    for title, rows in sections.items():
        tables += side_by_side(title, {name: rows(stats) for name, stats in corpora.items()})
    return Group(*tables)


def _corpus(stats: Stats) -> Rows:
    yield "Rooms", f"{stats.rooms:,}"
    yield from _counts("source:", stats.sources)
    yield from _counts("ending:", stats.endings)
    yield "Messages", f"{stats.messages:,}"
    yield from _counts("by", {"students": stats.student_messages, "the tutor": stats.tutor_messages})
    yield "Turns per room", _spread(stats.turns)
    yield "Judged messages", f"{stats.judged:,}"
    yield from _counts("labels:", stats.labelled_by)
    yield from _counts("unjudged:", stats.unjudged)


def _stages(stats: Stats) -> Rows:
    return ((stage.name, f"{stage.percent:.1f}% ({stage.sd:.2f})") for stage in stats.stages.values())


def _tutor(stats: Stats) -> Rows:
    yield "Should speak", _share(stats.interventions)
    yield from _counts("trigger:", stats.triggers)
    yield from _counts("withheld:", stats.withheld)
    yield "Words of feedback", _spread(stats.feedback_words)
    yield "Turns between tutor messages", _spread(stats.intervention_gap)


def _students(stats: Stats) -> Rows:
    realism = stats.realism
    yield "Near-repeats", _share(realism.near_repeats)
    yield "Speaking for others", _share(realism.speaking_for_others)
    yield "Directions or assistant talk", _share(realism.out_of_role)
    yield "Regenerated", _share(realism.regenerated) if realism.regenerated.count else ABSENT
    yield "Cued messages", f"{sum(stats.cues.values()):,}" if stats.cues else ABSENT
    yield "Words per message", _spread(realism.words)
    yield "Distinct-2", ABSENT if realism.distinct_2 is None else f"{realism.distinct_2:.1f}%"
    yield "Messages per student", _spread(stats.messages_per_student)
    yield "Evenness of participation", ABSENT if realism.evenness is None else f"{realism.evenness:.2f}"
    yield "Held their stance", _share(realism.held_stance)
    yield "Rooms past integration", _share(realism.past_integration)
    yield "Rooms ended by students", _share(realism.self_ended)
    yield "Rooms with both", _share(realism.finished)


def _issues(stats: Stats) -> Rows:
    """A row for each stage, since forty rows would bury the other tables."""
    rows: dict[str, list[tuple[str, int]]] = {}
    for issue, count in stats.issues.items():
        rows.setdefault(issue.rpartition(".")[0] or issue, []).append((issue, count))
    for row in rows.values():
        span = f"{row[0][0]} to {row[-1][0]}" if len(row) > 1 else row[0][0]
        yield span, " ".join(f"{count:>3}" for _, count in row)


def _counts(prefix: str, counts: Mapping[str, int]) -> Rows:
    return ((f"  {prefix} {name}", f"{count:,}") for name, count in counts.items())


def _share(share: Share) -> str:
    return ABSENT if share.percent is None else f"{share.percent:.1f}% of {share.of:,}"


def _spread(spread: Spread | None) -> str:
    return f"{spread.mean:.1f} ± {spread.sd:.1f}" if spread else ABSENT
