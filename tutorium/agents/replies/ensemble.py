"""The prompt ensemble of Vasselli et al. (BEA 2023), with every prompt placed after the room's transcript."""

import asyncio
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any

from pydantic_core import to_json

from tutorium.agents.checks import CUT_OFF, feedback_fault
from tutorium.agents.drafting import draft
from tutorium.agents.replies.candidates import Candidate, Moment
from tutorium.agents.replies.filters import candidate_fault, cleaned
from tutorium.agents.replies.rankers import Ranker, ranked
from tutorium.models.model import Chat, Model, Sampling, Stream
from tutorium.prompts.prompts import Prompts
from tutorium.prompts.replies.prompts import ReplyPrompts, read_reply_templates

PLAIN, FIXED, SEVERAL, GENERATED, ITERATED = "plain", "fixed", "several", "generated", "iterated"
DUPLICATE = "duplicate"
AT_ONCE = 3  # candidates in one answer to the `several` prompt
ASKING_LINES = 6  # at the end of a prompt, which hold its instructions and examples
LEAST_TEMPERATURE = 0.5  # of all candidates but the first; colder samples are nearly all the same

# The prompt of each candidate in turn. The paper found that iterated continuations answer an absent student.
_COMMON = (PLAIN, FIXED, *[SEVERAL] * AT_ONCE)
WAYS = {
    "group": (*_COMMON, ITERATED, GENERATED),
    "reply": (*_COMMON, ITERATED, GENERATED, "hint", "transition"),
    "continuation": (*_COMMON, GENERATED, "question"),
}


@dataclass(frozen=True)
class Ensemble:
    ranker: Ranker
    size: int
    tuned: bool = False  # a tuned tutor knows only its own feedback prompt, so its candidates all use that
    templates: Mapping[str, str] = field(default_factory=read_reply_templates)

    def record(self) -> dict[str, Any]:
        version = None if self.tuned else hashlib.sha256(to_json(self.templates)).hexdigest()[:8]
        return {"ranker": self.ranker.name, "reply_prompts": version}

    async def write(
        self,
        model: Model,
        prompts: Prompts,
        moment: Moment,
        why: str | None,
        sampling: Sampling,
        stream: Stream,
        attempts: int,
    ) -> list[Candidate]:
        """Every candidate, best first, and the unfit ones last.

        The first is drafted as a lone reply would be, up to `attempts` times. The others get one attempt.
        """
        asking = ReplyPrompts(prompts, self.templates, moment.room, moment.at, moment.issue, why)
        writer = _Writer(model, asking, moment, sampling, stream)
        ways = list(islice(cycle([PLAIN] if self.tuned else WAYS[asking.situation]), self.size))
        jobs = [writer.single(attempts)]
        for place, way in enumerate(ways):
            if way == SEVERAL and ways[place - 1] != SEVERAL:
                jobs.append(writer.several(place, ways[place : place + AT_ONCE].count(SEVERAL)))
            elif place and way not in (SEVERAL, ITERATED):
                jobs.append(writer.one(place, way))
        found = self._ranked([one for batch in await _together(jobs) for one in batch], moment)
        for place in (place for place, way in enumerate(ways) if way == ITERATED):
            fit = [one.text for one in found if not one.fault]
            examples = (fit[0], fit[-1]) if len(fit) > 1 else None
            more = await writer.one(place, ITERATED if examples else PLAIN, examples)
            found = self._ranked(found + more, moment)
        return found

    def _ranked(self, candidates: list[Candidate], moment: Moment) -> list[Candidate]:
        seen = set()
        for one in candidates:
            if not one.fault:
                one.fault = DUPLICATE if one.text.casefold() in seen else None
                seen.add(one.text.casefold())
        return ranked(candidates, moment, self.ranker)


@dataclass(frozen=True)
class _Writer:
    """The requests for one moment."""

    model: Model
    prompts: ReplyPrompts
    moment: Moment
    sampling: Sampling
    stream: Stream

    async def single(self, attempts: int) -> list[Candidate]:
        return await self._drafts(PLAIN, self.prompts.plain(), self.sampling, attempts, single=True)

    async def one(self, place: int, way: str, examples: tuple[str, str] | None = None) -> list[Candidate]:
        if way == FIXED:
            examples = self.prompts.fixed_examples()
        elif way == GENERATED:
            examples = await self._examples(place)
            way = GENERATED if examples else PLAIN
        chat = self.prompts.plain() if way == PLAIN else self.prompts.ask(way, examples)
        return await self._drafts(way, chat, self._sampling(place))

    async def several(self, place: int, count: int) -> list[Candidate]:
        """One answer, a line at a time, so that each candidate is written in view of those before it."""
        found: list[Candidate] = []
        for line in range(count):
            chat = self.prompts.several([one.text for one in found if one.text])
            found += await self._drafts(SEVERAL, chat, self._sampling(place + line))
        return found

    async def _examples(self, place: int) -> tuple[str, str] | None:
        sampling = self._sampling(place + 0.5)
        good = (await draft(self.model, self.prompts.examples(), sampling, self.stream, 1)).text
        bad = good and (await draft(self.model, self.prompts.examples(good), sampling, self.stream, 1)).text
        return (cleaned(good), cleaned(bad)) if good and bad else None

    async def _drafts(
        self, way: str, chat: Chat, sampling: Sampling, attempts: int = 1, single: bool = False
    ) -> list[Candidate]:
        """A candidate for each attempt. One that was cut off has no text.

        Only the tutor's own checks call for another attempt, so that the single one is a fair baseline.
        """
        texts, asked = [], chat.user.splitlines()[-ASKING_LINES:]

        def fault_of(text: str) -> str | None:
            texts.append(cleaned(text))
            return feedback_fault(texts[-1], self.moment.room, self.moment.at)

        last = await draft(self.model, chat, sampling, self.stream, attempts, fault_of)
        found = [
            Candidate(by=way, prompt=way, text="" if fault == CUT_OFF else texts.pop(0), fault=fault)
            for fault in last.rejected
        ]
        for text in texts:  # the one that passed, if any did
            fault = candidate_fault(text, self.moment, asked)
            found.append(Candidate(by=way, prompt=way, text=text, fault=fault, single=single))
        return found

    def _sampling(self, place: float) -> Sampling:
        """Seeds lie far apart, because a further attempt takes the next one."""
        seed, temperature = self.sampling.seed + int(1000 * place), self.sampling.temperature
        return replace(self.sampling, seed=seed, temperature=max(temperature, LEAST_TEMPERATURE))


async def _together(jobs: list[Any]) -> list[list[Candidate]]:
    """Unlike `asyncio.gather`, this leaves no request running when one fails."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
