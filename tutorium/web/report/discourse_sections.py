"""The sections on talk moves, dialogue acts and the tutor's strategy, for rooms that have such labels."""

import base64
from collections.abc import Iterator, Sequence

from tutorium.discourse.comparison import ACT_LABELS, MOVE_LABELS, Tally, distributions
from tutorium.discourse.labels import label_of, makers
from tutorium.discourse.strategy.diagram import draw_strategy
from tutorium.discourse.strategy.study import fit_strategy
from tutorium.errors import TutoriumError
from tutorium.web.report.blocks import Block, Chart, Note
from tutorium.web.report.charts import bars, level_bars
from tutorium.web.report.subject import Subject

SHORT_NAME = 4  # characters that fit under a bar
STATES = 5  # few enough to read; `strategy fit` chooses by validation instead


def talk_moves(subject: Subject) -> Iterator[Block]:
    return _shares(MOVE_LABELS, subject, "talk moves")


def dialogue_acts(subject: Subject) -> Iterator[Block]:
    return _shares(ACT_LABELS, subject, "dialogue acts")


def strategy(subject: Subject) -> Iterator[Block]:
    for name, corpus in subject.corpora.items():
        yield from _strategy(name, corpus.talk)


def _shares(labels: Sequence[str], subject: Subject, what: str) -> Iterator[Block]:
    tallies = {name: corpus.talk for name, corpus in subject.corpora.items()}
    for found in distributions(labels, *tallies.values()):
        caption = " ".join(
            f"Labels of {name}: {by}." for name, by in zip(tallies, found.makers, strict=False)
        )
        if found.makers[1:] == found.makers[:1]:
            caption = f"Labels of both: {found.makers[0]}."
        if found.distance is not None:
            caption = f"Jensen–Shannon distance {found.distance:.2f} (0: the same; 1: disjoint). {caption}"
        elif len(tallies) > 1:
            caption += " To compare them with the human rooms, label both with one model."
        series, axis = dict(zip(tallies, found.shares, strict=False)), f"% of {found.role}s' messages"
        short = max(map(len, found.shares[0])) <= SHORT_NAME
        figure = bars(series, "", axis) if short else level_bars(series, axis)
        yield Chart(f"{found.role.capitalize()}s' {what}", caption, figure)


def _strategy(name: str, tally: Tally) -> Iterator[Block]:
    offered = [label for label in (*MOVE_LABELS, *ACT_LABELS) if (label, "tutor") in tally.counts]
    if any(judgment.intervene and judgment.trigger for room in tally.rooms for _, judgment in room.judged()):
        offered.append("trigger")
    if not offered:
        return
    try:
        model = fit_strategy(tally.rooms, offered[0], states=STATES)
    except TutoriumError as error:  # such as a column named "act" that holds free text
        yield Note(f"No strategy model of {name}: {error}")
        return
    source = "data:image/svg+xml;base64," + base64.b64encode(draw_strategy(model).encode()).decode()
    image = {"source": source, "x": 0.5, "y": 1, "sizex": 1, "sizey": 1, "xanchor": "center"}
    hidden = {"visible": False, "fixedrange": True}
    layout = {"images": [image], "xaxis": hidden, "yaxis": hidden, "height": 600}
    by = ", ".join(makers(tally.rooms, offered[0]))
    fitted = sum(any(label_of(message, offered[0]) for message in room.messages) for room in tally.rooms)
    caption = (
        f"An HMM of '{offered[0]}' ({by}), fitted on {fitted} rooms. Each box is a hidden state, "
        "with its share of the dialogue and what it most often holds."
    )
    yield Chart(f"States of {name}", caption, {"data": [], "layout": layout}, wide=True)
