"""The tutor: stage, then issue, then wait or speak, then a reason and feedback."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from tutorium.agents.checks import feedback_fault
from tutorium.agents.drafting import Draft, draft
from tutorium.agents.replies.candidates import Candidate, Moment
from tutorium.agents.replies.ensemble import Ensemble
from tutorium.agents.settings import AgentSettings
from tutorium.codebook import NONE, SPEAK, WAIT
from tutorium.models.model import Chat, Choice, GenerationError, Menu, Model, Sampling, Stream
from tutorium.prompts.prompts import Prompts
from tutorium.room import Alternative, Judgment, Probabilities, Room

SEEN = "seen_in_training"  # in `origin.details`, by the tutor that judged the room
GREEDY = Sampling()
ACTIONS: Menu = {WAIT: {}, SPEAK: {}}


def decide(probabilities: Probabilities, threshold: float) -> tuple[str | None, bool]:
    """The issue and whether to speak. One shows if some issue is likelier than none, or calls for speech."""
    issues = {issue: share for issue, share in probabilities.issue.items() if issue != NONE}
    speaks = (probabilities.intervene or 0) > threshold
    return max(issues, key=issues.__getitem__) if speaks or sum(issues.values()) > 0.5 else None, speaks


def _stepwise_reason(judgment: Judgment) -> Draft | None:
    """The reason already written for the issue, unless it was one for seeing none."""
    shares = judgment.probabilities.issue if judgment.probabilities else {}
    argued = judgment.issue and shares.get(judgment.issue, 1) >= shares.get(NONE, 0)
    return Draft(judgment.reasons["issue"], []) if argued and "issue" in judgment.reasons else None


@dataclass(frozen=True)
class Tutor:
    """Every method sees the room up to message `at`, and nothing later."""

    model: Model
    prompts: Prompts
    settings: AgentSettings
    threshold: float
    name: str
    trained_on: frozenset[str] = frozenset()  # the fingerprints of rooms
    ensemble: Ensemble | None = None  # with one, feedback is the best of several candidates

    async def judge(self, room: Room, at: int, stream: Stream, seed: int = 0) -> Judgment:
        judgment = await self.verdict(room, at, stream, seed)
        return await self.advise(room, at, judgment, stream, seed) if judgment.intervene else judgment

    async def verdict(self, room: Room, at: int, stream: Stream, seed: int = 0) -> Judgment:
        """The labels alone."""
        if self.settings.protocol == "stepwise":
            judgment, chat = await self._stepwise(room, at, stream, seed)
        else:
            chat = self.prompts.verdict(room, at)
            choices = await self.model.choose(chat, self._menu, GREEDY, stream)
            judgment = self._decide(*choices)
            chat = chat.then("".join(f" {choice.option}" for choice in choices[:2]))
        if judgment.intervene:
            triggers = {trigger.word: trigger.id for trigger in self.prompts.codebook.triggers}
            menu: Menu = {word: {} for word in triggers}
            [trigger] = await self.model.choose(chat.then(f" {SPEAK}"), menu, GREEDY, stream)
            judgment.trigger = triggers[trigger.option]
        return judgment

    async def advise(
        self, room: Room, at: int, judgment: Judgment, stream: Stream, seed: int = 0
    ) -> Judgment:
        """The judgment with a reason and feedback. Where it names no issue, they are about the likeliest."""
        try:
            return await self._advise(room, at, judgment, stream, seed)
        except GenerationError as error:  # the verdict stands
            return judgment.model_copy(update={"withheld": f"no feedback came: {error}"})

    async def _advise(self, room: Room, at: int, judgment: Judgment, stream: Stream, seed: int) -> Judgment:
        issue, attempts = judgment.issue or self._likeliest_issue(judgment), self.settings.drafts
        why = _stepwise_reason(judgment) or await self._reason(room, at, issue, stream, seed)
        if why.text is None:
            return judgment.model_copy(update={"withheld": f"no fit reason: {', '.join(why.rejected)}"})
        if self.ensemble:
            candidates = await self._candidates(room, at, issue, why.text, stream, seed)
            return self._with_best(judgment.model_copy(update={"why": why.text}), candidates)
        chat = self.prompts.feedback(room, at, issue, why.text)
        check = partial(feedback_fault, room=room, at=at)
        said = tuple(message.text for message in room.messages[:at] if message.role == "tutor")
        feedback = await draft(
            self.model, chat, replace(self._sampling(seed), avoid=said), stream, attempts, check
        )
        withheld = None if feedback.text else f"no fit feedback: {', '.join(feedback.rejected)}"
        return judgment.model_copy(update={"why": why.text, "feedback": feedback.text, "withheld": withheld})

    async def candidates(
        self, room: Room, at: int, issue: str | None, stream: Stream, seed: int = 0
    ) -> list[Candidate]:
        """The ensemble's replies, best first. With no issue they are general, unless the tutor is tuned."""
        if not issue and self.ensemble and self.ensemble.tuned:
            judgment = await self.verdict(room, at, stream, seed)
            issue = judgment.issue or self._likeliest_issue(judgment)
        why = await self._reason(room, at, issue, stream, seed) if issue else Draft(None, [])
        if issue and why.text is None:
            return [Candidate(by=self.name, prompt="reason", text="", fault=fault) for fault in why.rejected]
        return await self._candidates(room, at, issue, why.text, stream, seed)

    def record(self) -> dict[str, Any]:
        """Everything about this tutor that shapes its judgments."""
        prompts = self.prompts
        return {
            "tutor_model": self.name,
            "codebook": prompts.codebook.version,
            "prompts": prompts.version,
            "window": prompts.window,
            "threshold": self.threshold,
        } | (self.ensemble.record() if self.ensemble else {})

    def sign(self, room: Room) -> None:
        """Record in the room that its labels are this tutor's."""
        room.origin.labels, room.origin.codebook = "model-labelled", self.prompts.codebook.version
        room.origin.models["tutor"] = self.name
        room.origin.details.pop(SEEN, None)
        if room.fingerprint() in self.trained_on:
            room.origin.details[SEEN] = True

    async def _reason(self, room: Room, at: int, issue: str, stream: Stream, seed: int) -> Draft:
        chat = self.prompts.feedback(room, at, issue)
        return await draft(self.model, chat, self._sampling(seed), stream, self.settings.drafts)

    async def _candidates(
        self, room: Room, at: int, issue: str | None, why: str | None, stream: Stream, seed: int
    ) -> list[Candidate]:
        assert self.ensemble
        moment = Moment(room, at, self.prompts.codebook.issue[issue] if issue else None)
        return await self.ensemble.write(
            self.model, self.prompts, moment, why, self._sampling(seed), stream, self.settings.drafts
        )

    def _with_best(self, judgment: Judgment, candidates: list[Candidate]) -> Judgment:
        if not (fit := [one for one in candidates if not one.fault]):
            faults = ", ".join(dict.fromkeys(str(one.fault) for one in candidates))
            return judgment.model_copy(update={"feedback": None, "withheld": f"no fit feedback: {faults}"})
        losers = [
            Alternative(kind="candidate", by=f"model:{self.name}", score=one.score, feedback=one.text)
            for one in fit[1:]
        ]
        kept = [*judgment.alternatives, *losers]
        return judgment.model_copy(update={"feedback": fit[0].text, "withheld": None, "alternatives": kept})

    async def _stepwise(self, room: Room, at: int, stream: Stream, seed: int) -> tuple[Judgment, Chat]:
        """The judgment, and its answer up to the action."""
        chat, menu = self.prompts.stepwise(room, at), self._menu
        choices: list[Choice] = []
        reasons = {}
        for step, (before_reason, before_choice) in self.prompts.answers.steps.items():
            if choices:
                chat = chat.then(f" {choices[-1].option}\n")
            chat = chat.then(before_reason)
            reason = await draft(self.model, chat, self._sampling(seed), stream, self.settings.drafts)
            if reason.text is None:
                raise GenerationError(f"no fit reason for the {step}: {', '.join(reason.rejected)}")
            reasons[step], chat = reason.text, self.prompts.reasoned(chat, reason.text, before_choice)
            [choice] = await self.model.choose(chat, {option: {} for option in menu}, GREEDY, stream)
            if choice.probabilities and 1 - choice.probabilities.get(NONE, 1) > min(self.threshold, 0.5):
                issues = {word: share for word, share in choice.probabilities.items() if word != NONE}
                choice = Choice(max(issues, key=issues.__getitem__), choice.probabilities)
            choices.append(choice)
            if not (menu := menu[choice.option]):
                break
        return self._decide(*choices).model_copy(update={"reasons": reasons}), chat

    def _decide(self, stage_choice: Choice, issue_choice: Choice, action: Choice | None = None) -> Judgment:
        stages = {stage.word: stage for stage in self.prompts.codebook.stages}
        stage = stages[stage_choice.option]
        ids = {NONE: NONE} | {issue.word: issue.id for issue in stage.issues}
        judgment = Judgment(stage=stage.id, issue=None, intervene=False, by=f"model:{self.name}")
        if not (
            stage_choice.probabilities and issue_choice.probabilities and (not action or action.probabilities)
        ):
            judgment.issue = None if issue_choice.option == NONE else ids[issue_choice.option]
            judgment.intervene = action is not None and action.option == SPEAK
            return judgment
        speak = action.probabilities[SPEAK] if action and action.probabilities else 0
        judgment.probabilities = Probabilities(
            stage={str(stages[word].id): round(p, 4) for word, p in stage_choice.probabilities.items()},
            issue={ids[word]: round(p, 4) for word, p in issue_choice.probabilities.items()},
            intervene=round((1 - issue_choice.probabilities[NONE]) * speak, 4),
        )
        judgment.issue, judgment.intervene = decide(judgment.probabilities, self.threshold)
        return judgment

    def _likeliest_issue(self, judgment: Judgment) -> str:
        shares = judgment.probabilities.issue if judgment.probabilities else {}
        issues = self.prompts.codebook.stage[judgment.stage].issues
        return max(issues, key=lambda issue: shares.get(issue.id, 0)).id

    def _sampling(self, seed: int) -> Sampling:
        return Sampling(self.settings.tutor_temperature, self.settings.top_p, seed, min_tokens=1)

    @cached_property
    def _menu(self) -> Menu:
        return {
            stage.word: {NONE: {}} | {issue.word: ACTIONS for issue in stage.issues}
            for stage in self.prompts.codebook.stages
        }
