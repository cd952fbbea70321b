"""The sections about a run. Each reads its own files from the run's folder."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel

from tutorium.evaluation.f1 import LabelScores
from tutorium.evaluation.scores import Baseline, Scores
from tutorium.evaluation.tables import BASELINES, STEPS, comparison_tables
from tutorium.web.report.blocks import Block, Chart, from_terminal
from tutorium.web.report.charts import COLOURS, Figure, bars, heatmap, lines
from tutorium.web.report.subject import Subject

GREYS = ["var(--line)", "var(--stage-7)"]  # for baselines
WRITTEN_IN = 12  # labels; a larger matrix has no space for its counts


class Logged(BaseModel):
    step: int
    loss: float | None = None
    validation_loss: float | None = None


def results(subject: Subject) -> Iterator[Block]:
    # Scores stand side by side only if they are on the same reference.
    groups: dict[str, dict[str, Scores]] = defaultdict(dict)
    for step, scores in subject.results(".scores.json", Scores).items():
        sizes = {
            name: (each.rooms, each.messages + sum(each.unjudged.values()))
            for name, each in scores.sources.items()
        }
        groups[repr(sizes)][step] = scores
    for tutors in groups.values():
        caption = f"{next(iter(tutors.values())).reference.measures.capitalize()}, with 95% intervals."
        yield Chart("F1 at each step of the verdict", caption, _f1_bars(tutors), wide=True)
        yield from from_terminal(comparison_tables(tutors), wide=True)


def losses(subject: Subject) -> Iterator[Block]:
    for step, history in subject.results("/history.json", dict[str, list[Logged]]).items():
        for method, logged in history.items():
            series = {
                "training": {each.step: each.loss for each in logged if each.loss is not None},
                "validation": {
                    each.step: each.validation_loss for each in logged if each.validation_loss is not None
                },
            }
            if drawn := {name: points for name, points in series.items() if points}:
                figure = lines(drawn, "optimizer step", "loss")
                yield Chart(f"{step}: {method.upper()}", "", figure)


def confusions(subject: Subject) -> Iterator[Block]:
    caption = "Counts of messages, shaded by their share of the row."
    names = {str(id): stage.name for id, stage in subject.codebook.stage.items()}
    for step, scores in subject.results(".scores.json", Scores).items():
        if scores.messages:
            yield Chart(f"{step}: intervention", caption, _matrix(scores.intervention, {}))
            yield Chart(f"{step}: stage", caption, _matrix(scores.stage, names))
            issues = {id: f"{id} {issue.name}" for id, issue in subject.codebook.issue.items()}
            yield Chart(
                f"{step}: issue", "Shaded by share of the row.", _matrix(scores.issue, issues), wide=True
            )


def _f1_bars(tutors: dict[str, Scores]) -> Figure:
    baselines = next(iter(tutors.values())).baselines
    judges: dict[str, Scores | Baseline] = {BASELINES[name]: each for name, each in baselines.items()}
    colours = [*GREYS[: len(judges)], *COLOURS]
    judges |= tutors
    found = {name: {step: getattr(judge, step) for step in STEPS} for name, judge in judges.items()}
    series = {name: {step: each.f1 for step, each in steps.items()} for name, steps in found.items()}
    figure = bars(series, "", "F1", colours, bargap=0.3, bargroupgap=0.08, showlegend=True)
    for trace, steps in zip(figure["data"], found.values(), strict=True):
        reach = [
            [abs(end - each.f1) for end in each.interval] if each.interval else [0, 0]
            for each in steps.values()
        ]
        below, above = zip(*reach, strict=True)
        trace["error_y"] = {"array": above, "arrayminus": below, "color": "var(--muted)", "thickness": 1.5}
    figure["layout"]["yaxis"]["range"] = [0, 100]
    return figure


def _matrix(scores: LabelScores, names: dict[str, str]) -> Figure:
    labels = sorted({*scores.confusion, *(said for row in scores.confusion.values() for said in row)})
    counts = [[scores.confusion.get(was, {}).get(said, 0) for said in labels] for was in labels]
    shares = [[100 * count / (sum(row) or 1) for count in row] for row in counts]
    rows = [names.get(label, label) for label in labels]
    if len(labels) > WRITTEN_IN:
        return heatmap(rows, labels, shares, "predicted", "reference", top=100, height=100 + 14 * len(labels))
    cells = [[f"{count:,}" if count else "" for count in row] for row in counts]
    return heatmap(rows, rows, shares, "predicted", "reference", cells=cells, top=100)
