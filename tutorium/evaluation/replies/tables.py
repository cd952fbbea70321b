"""A reply evaluation as tables for a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from tutorium.evaluation.replies.evaluate import ReplyEvaluation
from tutorium.evaluation.replies.picks import Picks
from tutorium.evaluation.replies.writing import Writing
from tutorium.evaluation.resampling import Estimate
from tutorium.evaluation.tables import ABSENT, shown, table

MEASURES = {
    "replies": "replies",
    "filtered": "filtered out, %",
    "picked": "picked",
    "bertscore": "BERTScore",
    "rouge_l": "ROUGE-L",
    "ranker": "ranker score",
    "distinct_1": "distinct-1",
    "distinct_2": "distinct-2",
    "words": "words",
    "asks": "asks a question, %",
    "gives_answer": "gives the answer, %",
}


def reply_tables(evaluation: ReplyEvaluation) -> Group:
    parts: list[RenderableType] = []
    if picks := evaluation.picks:
        how = f"{picks.folds}-fold cross-validation" if picks.folds else f"The ranker {evaluation.ranker}"
        parts += [*_picks(picks), Text(f"{how}, against: {evaluation.reference}.", "dim")]
    if evaluation.writing:
        parts += _writing(evaluation.writing)
    return Group(*parts)


def _picks(picks: Picks) -> Iterator[RenderableType]:
    tells = picks.gives_answer
    rows = [
        ["the ranker", shown(Estimate(value=picks.top1, interval=picks.top1_interval)), _cell(tells["top1"])],
        ["  its gain over chance", shown(picks.gain), ""],
        ["  never having seen a reply's author", _cell(picks.top1_unseen), ""],
        ["chance", _cell(picks.random), _cell(tells["random"])],
        ["length", _cell(picks.longest), ""],
        ["an oracle", _cell(picks.oracle), ""],
    ]
    header = ["picked by", "is a best reply, %", "gives the answer, %"]
    yield table(
        f"The first pick at {picks.moments:,} moments", header, [row for row in rows if row[1] != ABSENT]
    )
    if picks.macro_f1:
        yield table("", ["dimension", "macro-F1"], [[name, _cell(f1)] for name, f1 in picks.macro_f1.items()])
    header = ["author or kind", "replies", "best, %", "else outranked, %", "gain if held out"]
    rows = []
    for name, own in picks.authors.items():
        gain = None if own.top1_held_out is None else own.top1_held_out - picks.random
        rows.append([name, *map(_cell, (own.replies, own.best, own.beaten, gain))])
    width = len(header) if picks.folds else len(header) - 1
    yield table("", header[:width], [row[:width] for row in rows])


def _writing(writing: Writing) -> Iterator[RenderableType]:
    def rows(columns: dict) -> list[list[str]]:
        return [
            [title, *(_cell(getattr(own, name), 3 if name == "ranker" else 1) for own in columns.values())]
            for name, title in MEASURES.items()
        ]

    yield table("Each prompt, before filtering", ["", *writing.prompts], rows(writing.prompts))
    gaps = [shown(writing.ranked_minus_single.get(name)) for name in MEASURES]
    system = [[*row, gap] for row, gap in zip(rows(writing.system), gaps, strict=True)]
    yield table(
        f"The whole system at {writing.moments:,} moments", ["", *writing.system, "difference"], system
    )
    if writing.faults:
        faults = ", ".join(f"{name} ({count:,})" for name, count in writing.faults.items())
        yield Text(f"Filtered out: {faults}. Moments left with no reply: {writing.unanswered:,}.", "dim")


def _cell(value: float | None, digits: int = 1) -> str:
    return ABSENT if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.{digits}f}"
