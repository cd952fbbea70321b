"""Scoring a tutor on labelled rooms."""

from collections.abc import Sequence
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.agents.tutor import SEEN
from tutorium.codebook import Codebook, read_codebook
from tutorium.datasets.examples import check_labels
from tutorium.datasets.rooms import Rooms, distinct, read_rooms, spread
from tutorium.errors import TutoriumError
from tutorium.evaluation.overlap import bertscores
from tutorium.evaluation.scores import Scores, score
from tutorium.evaluation.settings import EvaluateSettings
from tutorium.files import StrPath
from tutorium.progress import note, progress
from tutorium.room import Room
from tutorium.simulation.annotate import judge_rooms
from tutorium.simulation.runner import run_async
from tutorium.simulation.summary import Summary

FOR_PREDICTIONS = {"bertscore", "limit", "labels_only", "codebook", "seed"}


class Evaluation(Scores):
    tutor: str
    seen_in_training: list[str]  # the ids of rooms that the tutor was trained or validated on


def evaluate(
    rooms: Rooms, predictions: Rooms | None = None, *, config: StrPath | None = None, **options: Any
) -> Evaluation:
    """Have a tutor judge the labelled rooms, or take its `predictions`, and score them against the labels."""
    settings = EvaluateSettings.of(config, **options)
    reference = list(spread(distinct(rooms), settings.limit))
    if not any(message.judgment or message.cue for room in reference for message in room.messages):
        raise TutoriumError("These rooms have no judgments to score against. `tutorium annotate` adds some.")
    if predictions is None:
        predicted, codebook = run_async(_predict(reference, settings))
    elif unused := sorted(settings.model_fields_set - FOR_PREDICTIONS):
        raise TutoriumError(f"With --predictions no tutor runs, so {unused[0]} has no effect. Leave one out.")
    else:
        wanted = {room.id for room in reference}
        predicted = [room for room in read_rooms(predictions) if room.id in wanted]
        codebook = read_codebook(settings.codebook)
    name = ", ".join(sorted({room.origin.models.get("tutor", "predictions") for room in predicted}))
    if seen := [room.id for room in predicted if SEEN in room.origin.details]:
        note(f"{name} was trained on {len(seen)} of these {len(reference)} rooms, which flatters its scores.")
    bertscore = settings.bertscore and not settings.labels_only
    scores = score(reference, predicted, codebook=codebook, bertscore=bertscore, seed=settings.seed)
    evaluation = Evaluation(**dict(scores), tutor=name, seen_in_training=seen)
    for figures in (evaluation, *evaluation.sources.values()) if settings.labels_only else ():
        figures.feedback = None
    return evaluation


async def _predict(rooms: Sequence[Room], settings: EvaluateSettings) -> tuple[list[Room], Codebook]:
    def reference_feedback(room: Room) -> set[int]:
        return {
            at
            for at, judgment in room.judged()
            if judgment.intervene and judgment.feedback and not settings.labels_only
        }

    async with Cast(settings) as cast:
        tutor = await cast.tutor()
        for room in rooms:
            check_labels(room, tutor.prompts.codebook)
        if settings.bertscore and any(map(reference_feedback, rooms)):
            bertscores(["Load"], ["Load"])  # if its model can't be had, better to hear before judging
        cast.load_weights()
        summary = Summary()
        with progress("evaluate", len(rooms)) as advance:
            predicted = await judge_rooms(rooms, tutor, reference_feedback, advance)
        for room in predicted:
            summary.add(room)
        note(str(summary.stopped()))
    return predicted, tutor.prompts.codebook
