"""Outcome pairs: at a decision, try silence and several pieces of feedback, and see what each leads to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product, zip_longest
from math import comb, sqrt
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import stdtrit

from tutorium.agents.cast import Cast
from tutorium.agents.students import Students
from tutorium.agents.tutor import Tutor
from tutorium.codebook import NONE
from tutorium.datasets.examples import check_labels
from tutorium.datasets.pairs import feedback_wins, rollouts, speaking_wins
from tutorium.datasets.rooms import Rooms, distinct, keep_apart, read_rooms, rereadable
from tutorium.errors import TutoriumError
from tutorium.evaluation.analyses import messages_per_student
from tutorium.evaluation.comparison_settings import PairsSettings, Rewards
from tutorium.files import StrPath
from tutorium.room import Alternative, Judgment, Room
from tutorium.simulation.arms import Tutors, silent
from tutorium.simulation.discussion import draws, from_tutor, reseeded
from tutorium.simulation.forks import cut
from tutorium.simulation.runner import each, run_job
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.streams import streams
from tutorium.simulation.trial import judge_blind, open_judge, play


@dataclass
class PairsSummary:
    out: Path
    confidence: float
    failed: dict[str, str]  # the cause, by room id
    rooms: int = 0
    decisions: int = 0
    contests: int = 0  # the pairs that there would be if no difference were noise
    kept: Counter[str] = field(default_factory=Counter)

    def add(self, room: Room) -> None:
        self.rooms += 1
        for _, judgment in room.judged():
            if options := rollouts(judgment):
                self.decisions += 1
                self.contests += 1 + comb(len(options) - 1, 2)
                speak = speaking_wins(judgment)
                self.kept["speaking over silence"] += speak is True
                self.kept["silence over speaking"] += speak is False
                self.kept["one feedback over another"] += len(feedback_wins(judgment))

    def __str__(self) -> str:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in self.kept.items())
        lines = [
            f"{self.out} holds {self.rooms:,} rooms, with options tried at {self.decisions:,} decisions.",
            f"{self.kept.total():,} of {self.contests:,} pairs exceed the noise{': ' * bool(kinds)}{kinds}.",
            f"Luck alone would give about {self.contests * (1 - self.confidence):.1f}.",
        ]
        for cause, count in Counter(self.failed.values()).most_common(3):
            lines.append(f"Failed rooms, which the same command will try again: {count:,} ({cause}).")
        return "\n".join(lines)


def pairs(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> PairsSummary:
    """Write the judged rooms to `out` with what each option led to, or finish that file.

    The options are the fields of `PairsSettings`.
    """
    settings, sources = PairsSettings.of(config, **options), rereadable(rooms)
    keep_apart(sources, out)
    fingerprints, usable = {}, False
    for room in distinct(sources):
        fingerprints[room.id], usable = room.fingerprint(), usable or bool(decisions(room, Random(0)))
    if not usable:
        raise TutoriumError("No judgment in these rooms names an issue. `tutorium annotate` adds judgments.")

    async def open_job(cast: Cast) -> Rolling:
        tutors = Tutors(cast)
        tutor, judge = await tutors.open(), await open_judge(tutors, settings.judge)
        return Rolling(sources, fingerprints, settings, await cast.students(), tutor, judge)

    summary = PairsSummary(Path(out), settings.confidence, run_job(open_job, settings, out, overwrite).failed)
    for room in read_rooms(out):
        summary.add(room)
    return summary


def decisions(room: Room, random: Random) -> list[int]:
    """The messages that show an issue, in the order to try them: one to speak at, one to wait at, in turn."""
    judged = [(at, each) for at, each in room.judged() if each.issue and room.messages[at].role == "student"]
    random.shuffle(judged)
    speaks, waits = ([at for at, each in judged if each.intervene == action] for action in (True, False))
    return [at for at in chain(*zip_longest(speaks, waits)) if at is not None]


def outcome(before: Room, after: Room, stage: int, rewards: Rewards) -> float:
    """What the added messages are worth, by the judge's probabilities, which are steadier than its labels."""
    added = after.messages[len(before.messages) :]
    judgments = [message.judgment for message in added if message.judgment]
    counts = messages_per_student(before)
    quiet = {name for name, count in counts.items() if count * len(counts) < counts.total()}
    heard = quiet & {message.speaker for message in added if message.role == "student"}
    return (
        rewards.advanced * (fmean(map(_expected_stage, judgments)) - stage)
        + rewards.cleared * fmean(map(_chance_of_no_issue, judgments))
        + rewards.drawn_in * len(heard) / (len(quiet) or 1)
        - rewards.interrupting * any(message.role == "tutor" for message in added)
    )


def noise(scores: np.ndarray, confidence: float) -> float:
    """Fisher's least significant difference between two options' means. `scores` is (options, rollouts).

    What a seed does to every option alike is no noise, so it is taken out first.
    """
    residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    freedom = (scores.shape[0] - 1) * (scores.shape[1] - 1)
    variance = (residuals**2).sum() / freedom
    return float(stdtrit(freedom, (1 + confidence) / 2) * sqrt(2 * variance / scores.shape[1]))


@dataclass
class Rolling:
    rooms: Rooms
    fingerprints: dict[str, str]
    settings: PairsSettings
    students: Students
    tutor: Tutor
    judge: Tutor
    name: str = "pairs"

    def __post_init__(self) -> None:
        settings = self.settings
        self.record = settings.shaping() | self.tutor.record()
        self.record |= {"student_model": self.students.name, "judge": self.judge.name}
        self._at_once = settings.rooms_at_once("student", "tutor")
        self.rooms_at_once = max(1, self._at_once // ((settings.tries + 1) * settings.rollouts))

    def ids(self) -> list[str]:
        return list(self.fingerprints)

    def starts(self) -> Iterator[Room]:
        return read_rooms(self.rooms)

    def check(self, room: Room) -> None:
        if self.fingerprints.get(room.id, room.fingerprint()) != room.fingerprint():
            raise TutoriumError(f"Room {room.id} has changed since it was rolled out. Pass --overwrite.")

    async def work(self, start: Room, attempt: int) -> Room:
        check_labels(start, self.tutor.prompts.codebook)
        room, settings = start.model_copy(deep=True), reseeded(self.settings, attempt)
        judgments, tokens = dict(room.judged()), Counter[str]()
        for judgment in judgments.values():
            judgment.alternatives = [old for old in judgment.alternatives if old.kind != "rollout"]
        for at in sorted(decisions(room, draws(settings, room, "decisions"))[: self.settings.decisions]):
            before = cut(start, at + 1).model_copy(deep=True)
            options = await self._options(before, judgments[at], settings)
            tokens.update(before.origin.tokens)
            if len(options) > 1:
                judgments[at].alternatives += await self._rolled_out(before, options, settings, tokens)
        room.origin.tokens = dict(tokens)
        return room

    async def _options(self, room: Room, judgment: Judgment, settings: SimulateSettings) -> list[Alternative]:
        """Silence, the recorded feedback if there is any, and new candidates."""
        at, random = len(room.messages) - 1, draws(settings, room, "candidates")
        advice = {judgment.feedback: (judgment.why, judgment.by)} if judgment.feedback else {}
        bare = judgment.model_copy(update={"why": None, "feedback": None})

        async def write(seed: int) -> None:
            written[seed] = await self.tutor.advise(room, at, bare, stream, seed)

        seeds = [random.getrandbits(30) for _ in range(self.settings.tries - len(advice))]
        written = dict.fromkeys(seeds, bare)
        with streams(room, self.tutor) as (stream,):
            await each(seeds, write, len(seeds))
            # An answer that says to speak goes on to a trigger, which a judgment to wait doesn't have.
            eager = replace(self.tutor, threshold=-1)
            trigger = judgment.trigger or (await eager.verdict(room, at, stream)).trigger
        for new in written.values():
            if new.feedback:
                advice.setdefault(new.feedback, (new.why, f"model:{self.tutor.name}"))
        silence = Alternative(kind="rollout", stage=judgment.stage, issue=judgment.issue, intervene=False)
        spoken = {"intervene": True, "trigger": trigger}
        return [silence] + [
            silence.model_copy(update=spoken | {"feedback": text, "why": why, "by": by})
            for text, (why, by) in advice.items()
        ]

    async def _rolled_out(
        self, before: Room, options: Sequence[Alternative], settings: SimulateSettings, tokens: Counter[str]
    ) -> list[Alternative]:
        scores = np.zeros((len(options), self.settings.rollouts))
        # Every rollout runs its full length: nobody may close the discussion.
        settings = settings.model_copy(update={"min_turns": before.turns + settings.turns + 1})

        async def roll(cell: tuple[int, ...]) -> None:
            option, luck = options[cell[0]], reseeded(settings, 0, cell[1])
            arm = replace(silent(), opening=[from_tutor(option.feedback)] if option.feedback else [])
            after = await play(before, arm, self.students, luck)
            await judge_blind(after, self.judge, luck, len(before.messages))
            scores[cell] = outcome(before, after, option.stage or 0, self.settings.rewards)
            tokens.update(after.origin.tokens)

        await each(product(*map(range, scores.shape)), roll, min(scores.size, self._at_once))
        bar = round(noise(scores, self.settings.confidence), 4)
        return [
            option.model_copy(
                update={"score": round(fmean(row), 4), "scores": row.round(4).tolist(), "noise": bar}
            )
            for option, row in zip(options, scores, strict=True)
        ]


def _expected_stage(judgment: Judgment) -> float:
    shares = judgment.probabilities.stage if judgment.probabilities else {str(judgment.stage): 1}
    return sum(int(stage) * share for stage, share in shares.items())


def _chance_of_no_issue(judgment: Judgment) -> float:
    return judgment.probabilities.issue[NONE] if judgment.probabilities else judgment.issue is None
