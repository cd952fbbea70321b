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
    """A pair for each judgment and each piece of feedback, and one for each alternative that lost.

    "random" rejects any other legal option, as the paper does. "hard" rejects those that are easy to confuse:
    a neighbouring stage, speaking too soon, the feedback for another issue of the same room.
    """
    check_labels(room, prompts.codebook)
    random = Random(f"{seed}/{room.id}")
    actions = _balanced_actions(room, random)
    for at, judgment in room.judged():
        rivals = _beaten_verdicts(judgment, prompts.codebook)
        if at in actions:
            rivals.append(judgment.model_copy(update={"intervene": not judgment.intervene}))
        elif not rivals:
            rivals.append(_other_verdict(judgment, prompts.codebook, pairing, random))
        for rival in rivals:
            yield from _verdict_pair(room, at, judgment, rival, prompts)
        if judgment.issue and judgment.feedback:
            chosen = prompts.feedback(room, at, judgment.issue, judgment.why, judgment.feedback)
            for text in _beaten_feedback(judgment) or _other_feedback(room, judgment, pairing, random):
                yield Pair(
                    "feedback", at, chosen, prompts.feedback(room, at, judgment.issue, judgment.why, text)
                )


def _verdict_pair(
    room: Room, at: int, judgment: Judgment, rival: Judgment, prompts: Prompts
) -> Iterator[Pair]:
    """Both answers stop at the word where they part. So they are equally long, and both are legal so far."""
    opening = prompts.verdict(room, at)
    steps: tuple[Step, ...] = ("stage", "issue", "action")
    for step, word, other in zip(steps, *map(prompts.verdict_words, (judgment, rival)), strict=False):
        if word != other:
            yield Pair(step, at, opening.then(f" {word}"), opening.then(f" {other}"))
            return
        opening = opening.then(f" {word}")


def _balanced_actions(room: Room, random: Random) -> set[int]:
    """As many moments to wait as to speak, so that no gain is had by always doing one of them."""
    speak = [at for at, judgment in room.judged() if judgment.intervene]
    wait = [at for at, judgment in room.judged() if judgment.issue and not judgment.intervene]
    count = min(len(speak), len(wait))
    return {*random.sample(speak, count), *random.sample(wait, count)}


def _other_verdict(judgment: Judgment, codebook: Codebook, pairing: Pairing, random: Random) -> Judgment:
    ids = list(codebook.stage)
    distance = {stage: abs(place - ids.index(judgment.stage)) for place, stage in enumerate(ids)}
    stages = [stage for stage in ids if distance[stage] == 1 or (distance[stage] and pairing == "random")]
    if stages and random.random() < 0.5:
        return Judgment(stage=random.choice(stages), issue=None, intervene=False)
    issues: list[str | None] = [None, *(issue.id for issue in codebook.stage[judgment.stage].issues)]
    issues.remove(judgment.issue)
    # Most messages show no issue, so "none" must often lose as well, or the pairs would teach silence.
    overlooked = pairing == "hard" and judgment.issue and random.random() < 0.5
    return Judgment(
        stage=judgment.stage, issue=None if overlooked else random.choice(issues), intervene=False
    )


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
        Judgment(stage=old.stage, issue=old.issue, intervene=bool(old.intervene and old.issue))
        for old in judgment.alternatives
        if old.kind == "replaced" and old.stage is not None and not codebook.fault(old.stage, old.issue)
    ]


def _beaten_feedback(judgment: Judgment) -> list[str]:
    """The feedback that a reviewer replaced, or that a ranker put lower."""
    lost = [old.feedback for old in judgment.alternatives if old.kind in ("replaced", "candidate")]
    return [text for text in lost if text and text != judgment.feedback]
