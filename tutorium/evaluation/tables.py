"""Scores as tables for a terminal. Names that users chose are plain text, never Rich markup."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tutorium.evaluation.f1 import F1, LabelScores
from tutorium.evaluation.resampling import Estimate
from tutorium.evaluation.scores import Figures, Scores

STEPS = ("intervention", "stage", "issue")
BASELINES = {"never_speaking": "never speaking", "position": "position alone"}
ABSENT = "-"


def score_tables(scores: Scores, name: str = "tutor", *, details: bool = False) -> Group:
    """One tutor. `details` adds the confusion matrices and the score of each issue."""
    parts = list(comparison_tables({name: scores}).renderables)
    if details:
        parts += [_confusion("Intervention", scores.intervention), _confusion("Stage", scores.stage)]
        parts.append(_issues(scores.issue))
    return Group(*parts)


def comparison_tables(tutors: Mapping[str, Scores]) -> Group:
    """Tutors side by side, such as {"before": ..., "after": ...}, all scored on the same rooms."""
    first = next(iter(tutors.values()))
    parts: list[RenderableType] = [_headline("F1", tutors)]
    if len(first.sources) > 1:
        for source in first.sources:
            parts.append(_headline(f"F1 on {source}", {n: s.sources[source] for n, s in tutors.items()}))
    parts += side_by_side("", {name: _rows(scores) for name, scores in tutors.items()})
    return Group(*parts, Text("\n".join(_notes(tutors)), style="dim"))


def side_by_side(title: str, named: Mapping[str, Iterable[tuple[str, str]]]) -> list[RenderableType]:
    """Columns of (row name, cell) as a table without its empty rows, or as none if all are empty."""
    columns = [dict(rows) for rows in named.values()]
    names: list[str] = []
    for column in columns:  # a row that earlier columns lack goes after the one that it follows here
        for before, name in pairwise([None, *column]):
            if name is not None and name not in names:
                names.insert(0 if before is None else names.index(before) + 1, name)
    rows = [[name, *(column.get(name, ABSENT) for column in columns)] for name in names]
    filled = [row for row in rows if set(row[1:]) != {ABSENT}]
    return [table(title, ["", *named], filled)] if filled else []


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> RenderableType:
    """Names down the left, and figures set right."""
    made = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    made.show_header = any(header)
    for at, name in enumerate(header):
        made.add_column(Text(name), justify="right" if at else "left", overflow="fold")
    for row in rows:
        made.add_row(*(Text(str(cell)) for cell in row))
    return Group(Text(title, "bold"), made) if title else made


def shown(figure: Estimate | F1 | None, digits: int = 1) -> str:
    value = figure.f1 if isinstance(figure, F1) else figure and figure.value
    if figure is None or value is None:
        return ABSENT
    interval = " [{:.{d}f}, {:.{d}f}]".format(*figure.interval, d=digits) if figure.interval else ""
    return f"{value:.{digits}f}{interval}"


def _headline(title: str, tutors: Mapping[str, Figures]) -> RenderableType:
    most = max(tutors.values(), key=lambda figures: figures.messages)
    judges = [*tutors.items(), *((BASELINES[name], found) for name, found in most.baselines.items())]
    rows = [[name, *(shown(getattr(judge, step)) for step in STEPS)] for name, judge in judges]
    size = f"{most.messages:,} messages in {most.rooms:,} room{'s' * (most.rooms != 1)}"
    return table(f"{title}: {most.reference.measures}, {size}", ["", *STEPS], rows)


def _rows(scores: Scores) -> Iterator[tuple[str, str]]:
    if feedback := scores.feedback:
        yield "Feedback written", f"{feedback.count - feedback.missing} of {feedback.count}"
        yield "  BLEU", shown(feedback.bleu)
        yield "  ROUGE-L", shown(feedback.rouge_l)
        if feedback.bertscore:
            yield "  BERTScore, rescaled", shown(feedback.bertscore)
    if scores.messages:
        timing = scores.timing
        yield "Interventions started", f"{timing.started} (reference {timing.reference_started})"
        yield "  ratio to the reference", shown(timing.ratio, 2)
        yield "  onset precision", shown(timing.precision)
        yield "  onset recall", shown(timing.recall)
        yield "  delay, messages", shown(timing.delay, 2)
        yield "  false alarms per 100", shown(timing.false_alarms)
    for step, found in (scores.calibration or {}).items():
        yield f"Calibration error, {step}", f"{found.error:.1f}"
    if planted := scores.planted:
        yield "Planted issues", str(planted.planted)
        yield "  caught, %", shown(planted.caught)
        yield "  spoken at, %", shown(planted.spoke)
        yield "  messages to the catch", shown(planted.delay, 2)
        yield "  alarms per 100 uncued", shown(planted.false_alarms)


def _notes(tutors: Mapping[str, Scores]) -> Iterator[str]:
    makers = next(iter(tutors.values())).reference.by
    if makers:
        yield "Reference: " + ", ".join(f"{by} ({count:,})" for by, count in makers.items()) + "."
    yield "Brackets hold 95% intervals from resampling rooms."
    for name, scores in tutors.items():
        if scores.unjudged:
            causes = "; ".join(f"{cause}: {count}" for cause, count in scores.unjudged.items())
            yield f"{name} left {sum(scores.unjudged.values())} unjudged, which are not scored ({causes})."


def _confusion(title: str, scores: LabelScores) -> RenderableType:
    labels = list(scores.classes)
    rows = [[was, *(scores.confusion.get(was, {}).get(said, 0) for said in labels)] for was in labels]
    return table(f"{title}: reference down, predicted across", ["", *labels], rows)


def _issues(scores: LabelScores) -> RenderableType:
    rows = []
    for issue, found in scores.classes.items():
        errors = {said: count for said, count in scores.confusion.get(issue, {}).items() if said != issue}
        figures = (f"{figure:.1f}" for figure in (found.precision, found.recall, found.f1))
        rows.append([issue, found.support, *figures, max(errors, key=errors.__getitem__, default=ABSENT)])
    return table("Issues", ["", "messages", "precision", "recall", "F1", "most mistaken for"], rows)
