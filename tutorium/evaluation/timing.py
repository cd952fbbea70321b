"""Whether a tutor starts to speak when the reference does, and whether it catches planted issues."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from tutorium.evaluation.matching import INTERVENTION, Match
from tutorium.evaluation.resampling import Estimate, rate

TOLERANCE = 2  # turns by which an onset may be early or late, or a catch may follow the last cue
CUE_GAP = 8  # cues for one issue that lie further apart than this are separate plantings


class Timing(BaseModel):
    started: int  # onsets: the first turns of runs of "speak"
    reference_started: int
    ratio: Estimate  # started / reference_started
    precision: Estimate
    recall: Estimate
    delay: Estimate  # mean turns after the reference's onset; negative is early
    false_alarms: Estimate  # unmatched onsets per 100 messages


class Catches(BaseModel):
    planted: int
    caught: int


class Planted(BaseModel):
    planted: int
    caught: Estimate  # percent in which the tutor named the planted issue
    spoke: Estimate  # percent in which it chose to speak, about whatever issue
    delay: Estimate  # mean turns from the first cue to the catch
    false_alarms: Estimate  # onsets per 100 uncued messages
    issues: dict[str, Catches]


def onsets(turns: Sequence[int], speaks: Sequence[bool]) -> list[int]:
    return [turn for turn, now, before in zip(turns, speaks, [False, *speaks], strict=False) if now > before]


def delays(reference: Sequence[int], predicted: Sequence[int]) -> list[int]:
    """How late each matched onset is. The nearest are paired first, and each onset at most once."""
    waiting, free, found = set(reference), set(predicted), []
    for delay in sorted(range(-TOLERANCE, TOLERANCE + 1), key=lambda delay: (abs(delay), delay < 0)):
        paired = {turn for turn in waiting if turn + delay in free}
        waiting -= paired
        free -= {turn + delay for turn in paired}
        found += [delay] * len(paired)
    return found


def timing(matches: Sequence[Match], seed: int) -> Timing:
    rows = []
    for match in matches:
        turns = match.turns.tolist()
        due, made = (onsets(turns, side[:, INTERVENTION].tolist()) for side in (match.truth, match.said))
        late = delays(due, made)
        rows.append((len(due), len(made), len(late), sum(late), len(turns)))
    needed, started, matched, delay, messages = np.array(rows).T
    return Timing(
        started=started.sum(),
        reference_started=needed.sum(),
        ratio=rate(started, needed, seed, scale=1),
        precision=rate(matched, started, seed),
        recall=rate(matched, needed, seed),
        delay=rate(delay, matched, seed, scale=1),
        false_alarms=rate(started - matched, messages, seed),
    )


def plantings(cues: Sequence[str | None]) -> list[tuple[str, range]]:
    """Each planted issue, with the turns at which naming it counts as a catch."""
    runs: dict[str, list[list[int]]] = defaultdict(list)
    for turn, cue in enumerate(cues):
        if cue and runs[cue] and turn - runs[cue][-1][-1] <= CUE_GAP:
            runs[cue][-1].append(turn)
        elif cue:
            runs[cue].append([turn])
    return [(cue, range(run[0], run[-1] + TOLERANCE + 1)) for cue, found in runs.items() for run in found]


def planted(matches: Sequence[Match], seed: int) -> Planted | None:
    """Over the rooms that have cues. The reference's judgments play no part."""
    rows = []
    issues: dict[str, Catches] = defaultdict(lambda: Catches(planted=0, caught=0))
    for match in matches:
        said = {turn: message.judgment for turn, message in enumerate(match.predicted) if message.judgment}
        cued = plantings([message.cue for message in match.reference])
        seen = [(cue, window) for cue, window in cued if any(turn in said for turn in window)]
        waits, spoke = [], 0
        for cue, window in seen:
            named = [turn - window.start for turn in window if turn in said and said[turn].issue == cue]
            waits += named[:1]
            spoke += any(said[turn].intervene for turn in window if turn in said)
            issues[cue].planted += 1
            issues[cue].caught += bool(named)
        uncued = said.keys() - {turn for _, window in cued for turn in window}
        alarms = uncued.intersection(onsets(list(said), [verdict.intervene for verdict in said.values()]))
        if cued:
            rows.append((len(seen), len(waits), spoke, sum(waits), len(alarms), len(uncued)))
    if not rows:
        return None
    count, caught, spoken, delay, false, quiet = np.array(rows).T
    return Planted(
        planted=count.sum(),
        caught=rate(caught, count, seed),
        spoke=rate(spoken, count, seed),
        delay=rate(delay, caught, seed, scale=1),
        false_alarms=rate(false, quiet, seed),
        issues=dict(sorted(issues.items())),
    )
