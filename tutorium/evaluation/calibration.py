"""Whether a tutor's probabilities can be taken at their word."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from tutorium.codebook import NONE
from tutorium.evaluation.matching import Match

BINS = 10


class Bin(BaseModel):
    count: int
    stated: float  # the mean probability, in percent
    observed: float  # how often it came true


class Calibration(BaseModel):
    count: int
    error: float  # expected calibration error, in percentage points
    brier: float  # from 0 to 1
    bins: list[Bin]


def calibration(matches: Sequence[Match]) -> dict[str, Calibration] | None:
    """By step of the verdict, for the steps that came with probabilities."""
    forecasts: dict[str, list[tuple[float, bool]]] = {"intervention": [], "stage": [], "issue": []}
    for truth, said in (pair for match in matches for pair in match.judgments()):
        if not (stated := said.probabilities):
            continue
        if stated.intervene is not None:
            forecasts["intervention"].append((stated.intervene, truth.intervene))
        if str(said.stage) in stated.stage:
            forecasts["stage"].append((stated.stage[str(said.stage)], said.stage == truth.stage))
        # An issue's probability presumes the chosen stage, so it can be tested only where that was right.
        if said.stage == truth.stage and (said.issue or NONE) in stated.issue:
            forecasts["issue"].append((stated.issue[said.issue or NONE], said.issue == truth.issue))
    return {step: _reliability(found) for step, found in forecasts.items() if found} or None


def _reliability(forecasts: list[tuple[float, bool]]) -> Calibration:
    stated, observed = np.array(forecasts, dtype=float).T
    place = np.clip(np.floor(stated * BINS), 0, BINS - 1)
    bins = [
        Bin(count=inside.sum(), stated=100 * stated[inside].mean(), observed=100 * observed[inside].mean())
        for inside in (place == number for number in np.unique(place))
    ]
    error = sum(bin.count * abs(bin.stated - bin.observed) for bin in bins) / len(stated)
    return Calibration(count=len(stated), error=error, brier=np.mean((stated - observed) ** 2), bins=bins)
