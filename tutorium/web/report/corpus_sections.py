"""The sections about a corpus. One that has nothing to show yields nothing, and is left out."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from tutorium.evaluation.analyses import most_raised
from tutorium.evaluation.stats_tables import stats_tables
from tutorium.web.report.blocks import Block, Chart, Note, Table, Tiles, Transcript, from_terminal
from tutorium.web.report.charts import bars, heatmap, histograms, lines, stage_colour
from tutorium.web.report.subject import POINTS, Subject

SAMPLE_MESSAGES = 100
SHIFTS = 6  # rows in the table of transitions
THROUGH = "% of the way through the room"


def statistics(subject: Subject) -> Iterator[Block]:
    stats, issues = subject.corpus.stats, subject.codebook.issue
    figures = {"rooms": f"{stats.rooms:,}", "student messages": f"{stats.student_messages:,}"}
    figures["tutor messages"] = f"{stats.tutor_messages:,}"
    if stats.judged:
        figures["of verdicts say to speak"] = f"{stats.interventions.percent:.1f}%"
        figures["issues appear"] = f"{sum(stats.issues[id] > 0 for id in issues)} of {len(issues)}"
    yield Tiles(figures)
    yield from (table for table in _tables(subject) if not table.title.startswith(("Students", "Issues")))
    for credit in sorted({credit for corpus in subject.corpora.values() for credit in corpus.credits}):
        yield Note(f"Data: {credit}")


def stage_flow(subject: Subject) -> Iterator[Block]:
    stages, at, steps = subject.corpus.stats.stages, subject.corpus.stage_at, subject.corpus.stage_steps
    if not steps:
        return
    rooms = {point: sum(at[point, id] for id in stages) for point in POINTS}
    shares = {
        stage.name: {point: 100 * at[point, id] / rooms[point] for point in POINTS if rooms[point]}
        for id, stage in stages.items()
    }
    figure = lines(shares, THROUGH, "% of rooms", list(map(stage_colour, range(len(stages)))), stacked=True)
    figure["layout"]["yaxis"]["range"] = [0, 100]
    yield Chart("Where groups are", "The stage of each room, from its first message to its last.", figure)
    names = [stage.name for stage in stages.values()]
    values = [[100 * steps[start, end] / steps.total() for end in stages] for start in stages]
    cells = [[f"{value:.1f}" if value else "" for value in row] for row in values]
    caption = "Percent of steps from one verdict to the next. Above the diagonal, groups move on."
    yield Chart("Stage promotion", caption, heatmap(names, names, values, "to", "from", cells=cells))


def issue_coverage(subject: Subject) -> Iterator[Block]:
    counts, stages = subject.corpus.stats.issues, subject.codebook.stages
    if not any(counts.values()):
        return
    series = {
        stage.name: {f"{each.id} {each.name}": counts[each.id] for each in stage.issues} for stage in stages
    }
    if unknown := {id: count for id, count in counts.items() if id not in subject.codebook.issue}:
        series["Not in the codebook"] = unknown
    absent = [id for id, count in counts.items() if not count]
    caption = f"Never seen: {', '.join(absent)}." if absent else "Every issue of the codebook appears."
    colours = list(map(stage_colour, range(len(series))))
    figure = bars(series, "", "messages", colours, barmode="stack", height=420)
    figure["layout"]["xaxis"] |= {"tickangle": -55, "tickfont": {"size": 11}}
    yield Chart("Messages that show each issue", caption, figure, wide=True)


def intervention_timing(subject: Subject) -> Iterator[Block]:
    corpus, stats, needs = subject.corpus, subject.corpus.stats, "% of verdicts that say to speak"
    if stats.interventions.count:
        series = {
            name: {
                10 * tenth + 5: 100 * each.needed_in[tenth] / count
                for tenth, count in sorted(each.judged_in.items())
            }
            for name, each in subject.corpora.items()
            if each.judged_in
        }
        yield Chart(
            "When the tutor is needed", "Whether or not it then spoke.", lines(series, THROUGH, needs)
        )
        stages = list(stats.stages.values())
        by_stage = {
            each.name: {each.name: 100 * each.interventions / (each.messages or 1)} for each in stages
        }
        figure = bars(
            by_stage,
            "",
            needs,
            list(map(stage_colour, range(len(stages)))),
            barmode="stack",
            showlegend=False,
        )
        yield Chart("In which stage", "Out of that stage's judged messages.", figure)
    if stats.triggers:
        triggers = {name.replace("_", " "): count for name, count in stats.triggers.items()}
        yield Chart(
            "Why", "The trigger of each verdict to speak.", bars({"verdicts": triggers}, "", "verdicts")
        )
    if corpus.gaps:
        figure = histograms({"gaps": corpus.gaps}, "student messages", "% of gaps")
        yield Chart("How long it then keeps quiet", "The gap between two tutor messages.", figure)


def participation(subject: Subject) -> Iterator[Block]:
    corpora = subject.corpora.items()
    if subject.corpus.per_student:
        figure = histograms({name: each.per_student for name, each in corpora}, "messages", "% of students")
        yield Chart("Messages per student", "Silent members count as 0.", figure)
    if subject.corpus.evenness:
        figure = histograms({name: each.evenness for name, each in corpora}, "evenness, %", "% of rooms")
        yield Chart(
            "How evenly groups share the talk", "100 when all write equally often, 0 when one does.", figure
        )


def metacognition(subject: Subject) -> Iterator[Block]:
    code, corpus = subject.codebook.code, subject.corpus
    across, without = corpus.across_feedback, corpus.without_feedback

    def share(counts: Counter[tuple[str, str]], pair: tuple[str, str]) -> float:
        return 100 * counts[pair] / (counts.total() or 1)

    pairs = list(product(code, code))
    top = max(share(counts, pair) for counts in (across, without) for pair in pairs)
    for title, counts in {"Across the tutor's feedback": across, "With no feedback between": without}.items():
        if counts:
            values = [[share(counts, (before, after)) for after in code] for before in code]
            caption = f"A student's codes in one message and in their next: {counts.total():,} transitions."
            yield Chart(title, caption, heatmap(code, code, values, "after", "before", top=top, height=480))
    if across and without:
        rows = [
            [
                " → ".join(f"{id} {code[id].meaning}" for id in pair),
                *(f"{share(c, pair):.1f}%" for c in (across, without)),
            ]
            for pair in [pair for pair in most_raised(across, without) if pair in pairs][:SHIFTS]
        ]
        if rows:
            yield Table("Most raised across feedback", ["", "across feedback", "with none"], rows, wide=True)
            yield Note(
                "The tutor speaks when a group is in trouble, so these differences need not be its effect."
            )


def realism(subject: Subject) -> Iterator[Block]:
    if subject.corpus.words:
        yield from (table for table in _tables(subject) if table.title.startswith("Students"))
        words = {name: corpus.words for name, corpus in subject.corpora.items()}
        yield Chart("Length of student messages", "", histograms(words, "words", "% of messages"))


def sample_rooms(subject: Subject) -> Iterator[Block]:
    yield Note("Drawn at random. Dashed feedback was written but not delivered.")
    for room in subject.corpus.samples:
        stored, length = room.to_dict(), len(room.messages)
        shown = {"speaker", "role", "text", "codes", "labels", "cue", "judgment", "unjudged"}
        messages = [
            {key: each[key] for key in each if key in shown} for each in stored["messages"][:SAMPLE_MESSAGES]
        ]
        students = [{"name": student.name} for student in room.students]
        note = f"the first {SAMPLE_MESSAGES} of {length:,}" if length > SAMPLE_MESSAGES else str(length)
        yield Transcript(
            {"id": room.id, "topic": room.topic.text, "students": students, "messages": messages},
            f"{note} messages",
        )


def _tables(subject: Subject) -> list[Table]:
    printed = stats_tables({name: corpus.stats for name, corpus in subject.corpora.items()})
    return [block for block in from_terminal(printed) if isinstance(block, Table)]
