"""Judging the validation rooms with the model being trained, to fit its threshold and to compare phases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from tutorium.agents.settings import DEFAULT_THRESHOLD
from tutorium.agents.tutor import Tutor, decide
from tutorium.codebook import Codebook
from tutorium.evaluation.f1 import headline
from tutorium.evaluation.timing import onsets
from tutorium.models.embedded import EmbeddedModel
from tutorium.models.engine import Scheduler
from tutorium.models.tokens import ChatTokenizer
from tutorium.prompts.prompts import Prompts
from tutorium.room import Room
from tutorium.simulation.annotate import judge_rooms
from tutorium.simulation.runner import run_async
from tutorium.simulation.settings import AnnotateSettings

THRESHOLDS = np.arange(0.04, 0.97, 0.02).round(2)
# F1 hardly minds a tutor that starts far more or fewer interventions than it should, but a group does.
LEEWAY = 0.2
F1_LEEWAY = 3  # the points that may be given up for that: always speaking also starts few


class Validation(BaseModel):
    """Headline F1s in percent, at the threshold fitted on the same rooms."""

    threshold: float | None  # None if no validation room shows both waiting and speaking
    intervention: float
    stage: float
    issue: float

    @property
    def mean(self) -> float:
        return (self.intervention + self.stage + self.issue) / 3

    def __str__(self) -> str:
        return (
            f"intervention F1 {self.intervention:.1f}, stage F1 {self.stage:.1f}, issue F1 {self.issue:.1f}"
        )


def validate(network: Any, tokens: ChatTokenizer, prompts: Prompts, rooms: Sequence[Room]) -> Validation:
    settings = AnnotateSettings.of()
    model = EmbeddedModel("validation", tokens, network.eval, settings.cache_mb << 20, Scheduler())
    tutor = Tutor(model, prompts, settings, threshold=1, name=model.name)
    return fit_threshold(rooms, run_async(judge_rooms(rooms, tutor, lambda room: ())), prompts.codebook)


def fit_threshold(reference: Sequence[Room], predicted: Sequence[Room], codebook: Codebook) -> Validation:
    def scored(threshold: float) -> Any:
        for room in predicted:
            for _, judgment in room.judged():
                assert judgment.probabilities
                judgment.issue, judgment.intervene = decide(judgment.probabilities, threshold)
        return headline(reference, predicted, codebook=codebook)

    threshold = None
    if len({judgment.intervene for room in reference for _, judgment in room.judged()}) == 2:
        # The peak of a smoothed curve, because a single threshold's F1 is noisy on a few rooms.
        trials = [(scored(float(at)).intervention, _started(predicted, reference)) for at in THRESHOLDS]
        f1, started = np.array(trials).T
        curve = np.convolve(np.pad(f1, 3, mode="edge"), [1, 2, 3, 4, 3, 2, 1], "valid") / 16
        due = _started(reference, reference)
        apt = (abs(started - due) <= LEEWAY * due) & (curve >= curve.max() - F1_LEEWAY)
        threshold = float(THRESHOLDS[np.where(apt | ~apt.any(), curve, -1).argmax()])
    best = scored(threshold or DEFAULT_THRESHOLD)
    return Validation(threshold=threshold, **best._asdict())


def _started(rooms: Sequence[Room], reference: Sequence[Room]) -> int:
    """How many interventions start among the messages that the reference judges."""
    count = 0
    for room, truth in zip(rooms, reference, strict=True):
        judged = dict(truth.judged())
        speaks = {at: judgment.intervene for at, judgment in room.judged() if at in judged}
        count += len(onsets(list(speaks), list(speaks.values())))
    return count
