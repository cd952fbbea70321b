"""Preference pairs: a recorded decision against another legal one that differs at a single step."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from tutorium.codebook import Codebook
from tutorium.datasets.examples import check_labels
from tutorium.models.model import Chat
from tutorium.prompts.prompts import Prompts
from tutorium.room import Judgment, Room

Pairing = Literal["hard", "random"]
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
    a neighbouring stage, another issue of the same room, the feedback for such an issue.
    """
    check_labels(room, prompts.codebook)
    random = Random(f"{seed}/{room.id}")
    rivals = _rival_verdicts(room, prompts.codebook, pairing, random)
    for at, judgment in room.judged():
        for rival in _beaten_verdicts(judgment, prompts.codebook) or rivals.get(at, []):
            if step := _parting(judgment, rival):
                yield Pair(step, at, prompts.verdict(room, at, judgment), prompts.verdict(room, at, rival))
        if judgment.issue and judgment.feedback:
            chosen = prompts.feedback(room, at, judgment.issue, judgment.why, judgment.feedback)
            for text in _beaten_feedback(judgment) or _other_feedback(room, judgment, pairing, random):
                yield Pair(
                    "feedback", at, chosen, prompts.feedback(room, at, judgment.issue, judgment.why, text)
                )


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
