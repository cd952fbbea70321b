"""Every figure of an evaluation, from reference rooms and the same rooms as a tutor judged them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import BaseModel

from tutorium.codebook import Codebook, read_codebook
from tutorium.datasets.rooms import Rooms
from tutorium.evaluation.baselines import never_speaking, position_alone
from tutorium.evaluation.calibration import Calibration, calibration
from tutorium.evaluation.f1 import F1, LabelScores, f1_of, label_scores
from tutorium.evaluation.matching import INTERVENTION, ISSUE, STAGE, Match, match_rooms
from tutorium.evaluation.overlap import Comparison, Overlap, compare, summarise
from tutorium.evaluation.timing import Planted, Timing, planted, timing
from tutorium.files import StrPath


class Reference(BaseModel):
    measures: str  # what the scores are, such as "agreement with a model's labels"
    by: dict[str, int]  # judgments by who made them


class Baseline(BaseModel):
    intervention: F1
    stage: F1
    issue: F1


class Figures(BaseModel):
    rooms: int
    messages: int  # those scored: both sides judged them
    unjudged: dict[str, int]  # those that only the reference judged, by cause; in no figure below
    reference: Reference
    intervention: LabelScores
    stage: LabelScores
    issue: LabelScores
    feedback: Overlap | None  # None if the reference has none
    timing: Timing
    calibration: dict[str, Calibration] | None  # None if the tutor gave no probabilities
    planted: Planted | None  # None if no message was cued
    baselines: dict[str, Baseline]  # "never_speaking", and with two rooms or more "position"


class Scores(Figures):
    sources: dict[str, Figures]  # by the reference's origin.source


def score(
    reference: Rooms,
    predicted: Rooms,
    *,
    codebook: StrPath | Codebook | None = None,
    bertscore: bool = True,
    seed: int = 0,
) -> Scores:
    """Score predictions against the reference. Rooms are matched by id, and student messages by order."""
    codebook = read_codebook(codebook)
    matches = sorted(match_rooms(reference, predicted, codebook), key=lambda match: match.room.id)
    feedback = _compare_feedback(matches, bertscore)
    by_source = defaultdict(list)
    for match in matches:
        by_source[match.room.origin.source].append(match)
    sources = {name: _figures(by_source[name], feedback, codebook, seed) for name in sorted(by_source)}
    overall = (
        _figures(matches, feedback, codebook, seed) if len(sources) > 1 else next(iter(sources.values()))
    )
    return Scores(**dict(overall), sources=sources)


def _compare_feedback(matches: Sequence[Match], bertscore: bool) -> dict[str, list[Comparison]]:
    """By room id, at the reference's interventions, whether or not the tutor would have spoken there."""
    rows = [
        (match.room.id, said.feedback or "", truth.feedback)
        for match in matches
        for truth, said in match.judgments()
        if truth.intervene and truth.feedback and truth.feedback.strip()
    ]
    by_room = defaultdict(list)
    if rows:
        ids, candidates, references = zip(*rows, strict=True)
        for id, comparison in zip(ids, compare(candidates, references, bertscore=bertscore), strict=True):
            by_room[id].append(comparison)
    return by_room


def _figures(
    matches: Sequence[Match], feedback: dict[str, list[Comparison]], codebook: Codebook, seed: int
) -> Figures:
    written = [feedback[match.room.id] for match in matches if match.room.id in feedback]
    scored = [match for match in matches if len(match.turns)]
    rules = {"never_speaking": never_speaking, "position": position_alone}
    return Figures(
        rooms=len(matches),
        messages=sum(len(match.turns) for match in matches),
        unjudged=Counter(
            said.unjudged or "no judgment"
            for match in matches
            for truth, said in zip(match.reference, match.predicted, strict=True)
            if (truth.judgment or truth.cue) and not said.judgment
        ),
        reference=_reference(matches),
        intervention=label_scores(matches, INTERVENTION, codebook, seed),
        stage=label_scores(matches, STAGE, codebook, seed),
        issue=label_scores(matches, ISSUE, codebook, seed),
        feedback=summarise(written, seed) if written else None,
        timing=timing(matches, seed),
        calibration=calibration(matches),
        planted=planted(matches, seed),
        baselines={
            name: _baseline(rule(scored, codebook), codebook, seed)
            for name, rule in rules.items()
            if len(scored) >= (2 if rule is position_alone else 1)
        },
    )


def _baseline(matches: Sequence[Match], codebook: Codebook, seed: int) -> Baseline:
    intervention, stage, issue = (
        f1_of(matches, step, codebook, seed) for step in (INTERVENTION, STAGE, ISSUE)
    )
    return Baseline(intervention=intervention, stage=stage, issue=issue)


def _reference(matches: Sequence[Match]) -> Reference:
    by = Counter(
        truth.by or match.room.origin.labels or "unknown"
        for match in matches
        for truth, _ in match.judgments()
    )
    makers = " and ".join(sorted({_maker(name) for name in by})) or "planted cues"
    return Reference(measures=f"agreement with {makers}", by=dict(by.most_common()))


def _maker(by: str) -> str:
    if by.startswith("model"):
        return "a model's labels"
    return "people's labels" if by.startswith(("person", "human", "hand")) else "labels of unstated origin"
