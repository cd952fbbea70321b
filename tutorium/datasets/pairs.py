"""Preference pairs: a recorded decision against another legal one that differs at a single step."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from math import sqrt
from random import Random
from statistics import fmean
from typing import Any, Literal

from tutorium.codebook import Codebook
from tutorium.datasets.examples import check_labels
from tutorium.models.model import Chat
from tutorium.prompts.prompts import Prompts
from tutorium.room import Alternative, Judgment, Room

Pairing = Literal["hard", "random", "outcome"]
Step = Literal["stage", "issue", "action", "feedback"]


@dataclass(frozen=True)
class Pair:
    step: Step  # where the two answers part
    at: int
    chosen: Chat
    rejected: Chat

    def row(self) -> dict[str, Any]:
        """In TRL's conversational preference form."""
        chosen, rejected = self.chosen.completion(), self.rejected.completion()
        return {"prompt": self.chosen.messages(), "chosen": chosen, "rejected": rejected}


def pairs(room: Room, prompts: Prompts, pairing: Pairing = "hard", seed: int = 0) -> Iterator[Pair]:
    """A pair for each judgment and each piece of feedback, or one for each recorded alternative that it beat.

    "random" rejects any other legal option, as the paper does. "hard" rejects those that are easy to confuse:
    a neighbouring stage, another issue of the same room, the feedback for such an issue. Where rollouts
    showed what works better, it takes that pair instead. "outcome" gives those pairs alone.
    """
    check_labels(room, prompts.codebook)
    random = Random(f"{seed}/{room.id}")
    rivals = _rival_verdicts(room, prompts.codebook, pairing, random)
    for at, judgment in room.judged():
        outcomes = [] if pairing == "random" else list(_outcome_pairs(room, at, judgment, prompts))
        yield from outcomes
        if pairing == "outcome":
            continue
        settled = {pair.step for pair in outcomes}
        made_up = [] if "action" in settled else rivals.get(at, [])
        beaten = [old for old in _beaten_verdicts(judgment, prompts.codebook) if _parting(judgment, old)]
        for rival in beaten or made_up:
            if step := _parting(judgment, rival):
                yield Pair(step, at, prompts.verdict(room, at, judgment), prompts.verdict(room, at, rival))
        if judgment.issue and judgment.feedback and "feedback" not in settled:
            chosen = prompts.feedback(room, at, judgment.issue, judgment.why, judgment.feedback)
            for text in _beaten_feedback(judgment) or _other_feedback(room, judgment, pairing, random):
                yield Pair(
                    "feedback", at, chosen, prompts.feedback(room, at, judgment.issue, judgment.why, text)
                )


def rollouts(judgment: Judgment) -> list[Alternative]:
    """What `tutorium pairs` tried here, unless the issue has since changed or a reviewer corrected it."""
    tried = [option for option in judgment.alternatives if option.kind == "rollout"]
    corrected = any(option.kind == "replaced" for option in judgment.alternatives)
    return [] if corrected else [option for option in tried if option.issue == judgment.issue]


def speaking_wins(judgment: Judgment) -> bool | None:
    """None if speaking and silence came out within the noise of each other.

    Speaking is worth the mean of its candidates. Their best would beat silence by luck too often.
    """
    spoken = [option.score or 0 for option in rollouts(judgment) if option.intervene]
    silence = next((option for option in rollouts(judgment) if not option.intervene), None)
    if not (spoken and silence):
        return None
    lead = fmean(spoken) - (silence.score or 0)
    return lead > 0 if abs(lead) > _noise(silence) * sqrt((1 + 1 / len(spoken)) / 2) else None


def feedback_wins(judgment: Judgment) -> list[tuple[Alternative, Alternative]]:
    """(better, worse) for the candidates whose difference exceeds the noise."""
    spoken = [option for option in rollouts(judgment) if option.feedback]
    return [
        (one, other)
        for one, other in permutations(spoken, 2)
        if (one.score or 0) - (other.score or 0) > _noise(one)
    ]


def _noise(option: Alternative) -> float:
    """The largest difference between two options' scores that luck explains."""
    return getattr(option, "noise", float("inf"))


def _outcome_pairs(room: Room, at: int, judgment: Judgment, prompts: Prompts) -> Iterator[Pair]:
    if not judgment.issue:
        return
    if (speak := speaking_wins(judgment)) is not None:
        trigger = next(option.trigger for option in rollouts(judgment) if option.intervene)
        chosen, rejected = (
            prompts.verdict(room, at, judgment.model_copy(update={"intervene": action, "trigger": trigger}))
            for action in (speak, not speak)
        )
        yield Pair("action", at, chosen, rejected)
    for better, worse in feedback_wins(judgment):
        chosen, rejected = (
            prompts.feedback(room, at, judgment.issue, better.why, option.feedback)
            for option in (better, worse)
        )
        yield Pair("feedback", at, chosen, rejected)


def _parting(one: Judgment, other: Judgment) -> Step | None:
    if one.stage != other.stage:
        return "stage"
    if one.issue != other.issue:
        return "issue"
    return "action" if one.intervene != other.intervene else None


def _rival_verdicts(
    room: Room, codebook: Codebook, pairing: Pairing, random: Random
) -> dict[int, list[Judgment]]:
    """By message, a legal verdict that differs from the recorded one in a single step.

    Speaking is a longer answer than waiting, and an issue longer than none. Those pairs come in equal numbers
    each way, so that neither length nor a habit of silence can win them.
    """
    judged = dict(room.judged())
    shown = {judgment.issue for judgment in judged.values()}
    order = random.sample(list(judged), len(judged))
    speaks = [at for at in order if judged[at].intervene]
    waits = [at for at in order if judged[at].issue and not judged[at].intervene]
    calms = [at for at in order if not judged[at].issue]

    def other_issue(judgment: Judgment) -> str | None:
        issues = [issue.id for issue in codebook.stage[judgment.stage].issues if issue.id != judgment.issue]
        near = [issue for issue in issues if pairing == "hard" and issue in shown]
        return random.choice(near or issues) if issues else judgment.issue

    def other_stage(judgment: Judgment) -> int:
        place = {stage: place for place, stage in enumerate(codebook.stage)}
        reach = 1 if pairing == "hard" else len(place)
        stages = [stage for stage in place if 0 < abs(place[stage] - place[judgment.stage]) <= reach]
        return random.choice(stages or [judgment.stage])

    changes: dict[int, dict[str, Any]] = {at: {"stage": other_stage(judged[at])} for at in calms}
    changes |= {at: {"issue": other_issue(judged[at])} for at in speaks + waits}
    for speak, wait in zip(speaks, waits, strict=False):
        changes[speak] = {"intervene": False}
        changes[wait] = {"intervene": True, "trigger": judged[speak].trigger}
    for wait, calm in zip(waits[len(speaks) :: 2], calms, strict=False):
        changes[wait] = {"issue": None}
        changes[calm] = {"issue": other_issue(judged[calm])}
    return {at: [judged[at].model_copy(update=change)] for at, change in changes.items()}


def _other_feedback(room: Room, judgment: Judgment, pairing: Pairing, random: Random) -> list[str]:
    """Drawn from the same room's feedback, each piece is rejected about as often as it is chosen."""
    others = [
        other.feedback
        for _, other in room.judged()
        if other.feedback
        and other.feedback != judgment.feedback
        and (pairing == "random" or other.issue != judgment.issue)
    ]
    return random.sample(others, min(1, len(others)))


def _beaten_verdicts(judgment: Judgment, codebook: Codebook) -> list[Judgment]:
    """The labels that a reviewer replaced."""
    return [
        Judgment(
            stage=old.stage, issue=old.issue, intervene=bool(old.intervene and old.issue), trigger=old.trigger
        )
        for old in judgment.alternatives
        if old.kind == "replaced"
        and old.stage is not None
        and not codebook.fault(old.stage, old.issue, old.trigger)
    ]


def _beaten_feedback(judgment: Judgment) -> list[str]:
    """The feedback that a reviewer replaced, or that a ranker put lower."""
    lost = [old.feedback for old in judgment.alternatives if old.kind in ("replaced", "candidate")]
    return [text for text in lost if text and text != judgment.feedback]
