"""Scoring a tutor on labelled rooms."""

from collections.abc import Sequence
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.codebook import Codebook
from tutorium.datasets.examples import check_labels
from tutorium.datasets.rooms import Rooms, read_rooms, spread
from tutorium.errors import TutoriumError
from tutorium.evaluation.scores import Scores, score
from tutorium.evaluation.settings import EvaluateSettings
from tutorium.files import StrPath
from tutorium.progress import note, progress
from tutorium.prompts.prompts import read_codebook
from tutorium.room import Room
from tutorium.simulation.annotate import judge_rooms
from tutorium.simulation.runner import run_async
from tutorium.simulation.summary import Summary


class Evaluation(Scores):
    tutor: str
    seen_in_training: list[str]  # the ids of rooms that the tutor was trained or validated on


def evaluate(
    rooms: Rooms, predictions: Rooms | None = None, *, config: StrPath | None = None, **options: Any
) -> Evaluation:
    """Have a tutor judge the labelled rooms, or take its `predictions`, and score them against the labels."""
    settings = EvaluateSettings.of(config, **options)
    reference = list(spread(read_rooms(rooms), settings.limit))
    if not any(any(room.judged()) for room in reference):
        raise TutoriumError("These rooms have no judgments to score against. `tutorium annotate` adds some.")
    if predictions is None:
        name, predicted, codebook, seen = run_async(_predict(reference, settings))
    else:
        predicted, codebook, seen = list(read_rooms(predictions)), read_codebook(settings.codebook), []
        name = ", ".join(sorted({room.origin.models.get("tutor", "predictions") for room in predicted}))
    if seen:
        note(
            f"{len(seen)} of these {len(reference)} rooms were in the training data of {name}, which flatters it."
        )
    bertscore = settings.bertscore and not settings.labels_only
    scores = score(reference, predicted, codebook=codebook, bertscore=bertscore, seed=settings.seed)
    evaluation = Evaluation(**dict(scores), tutor=name, seen_in_training=seen)
    for figures in (evaluation, *evaluation.sources.values()) if settings.labels_only else ():
        figures.feedback = None
    return evaluation


async def _predict(
    rooms: Sequence[Room], settings: EvaluateSettings
) -> tuple[str, list[Room], Codebook, list[str]]:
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
        summary = Summary()
        with progress("evaluate", len(rooms)) as advance:
            predicted = await judge_rooms(rooms, tutor, reference_feedback, advance)
        for room in predicted:
            summary.add(room)
        note(str(summary.stopped()))
    seen = [room.id for room in rooms if room.fingerprint() in tutor.trained_on]
    return tutor.name, predicted, tutor.prompts.codebook, seen
