"""Our room loop against the paper's protocol, with equal lengths of message and equally many interventions."""

import asyncio
import time
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from openai import AsyncOpenAI

import tutorium
from benchmarks import paper
from benchmarks.timing import MODEL, Result, timed
from tutorium.agents.cast import Cast
from tutorium.agents.checks import message_fault
from tutorium.models.model import Chat, Choice, Menu, Model, Sampling, Stream, Text
from tutorium.room import TUTOR, Message, Room
from tutorium.simulation.discussion import discuss
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.simulate import Seating

ROOMS, TURNS = 8, 12
WORK = f"{ROOMS} rooms of {TURNS} turns"
# Both sides put these in the transcript in place of what they wrote, so no draft is ever thrown away.
LINES = [
    message.text
    for room in tutorium.read_rooms("starter:train")
    for message in room.messages
    if 110 < len(message.text) < 130 and not message_fault(message.text, "", [], [])
]


class Forced:
    """A real model, made to write fixed lengths and to speak at fixed turns."""

    def __init__(self, model: Model) -> None:
        self.model, self.lines, self.turns = model, count(), Counter[Stream]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    async def write(self, chat: Chat, sampling: Sampling, stream: Stream) -> Text:
        opening = chat.answer.rpartition("\n")[2]
        is_reason = opening.startswith(("Why", "Reason"))
        tokens = paper.REASON if is_reason else paper.FEEDBACK if opening == "Feedback:" else paper.MESSAGE
        text = await self.model.write(chat, replace(sampling, min_tokens=tokens, max_tokens=tokens), stream)
        return Text((text.text.strip() if is_reason else "") or LINES[next(self.lines) % len(LINES)], "end")

    async def choose(self, chat: Chat, menu: Menu, sampling: Sampling, stream: Stream) -> list[Choice]:
        choices = await self.model.choose(chat, menu, sampling, stream)
        for at, choice in enumerate(choices):
            options = list(choice.probabilities or ())
            forced = options[1] if "none" in options else None  # always an issue, so no step is skipped
            if "speak" in options:
                forced = "speak" if paper.speaks_at(self.turns[stream]) else "wait"
                self.turns[stream] += 1
            if forced:
                choices[at] = Choice(forced, {option: float(option == forced) for option in options})
        return choices


def empty_rooms(seed: int) -> list[Room]:
    return list(Seating.read(SimulateSettings.of(rooms=ROOMS, seed=seed)).rooms())


async def ours(seed: int, tuned: bool = False, **options: Any) -> float:
    settings = SimulateSettings.of(model=MODEL, turns=TURNS, min_turns=TURNS + 1, **options)
    async with Cast(settings) as cast:
        students, tutor = await cast.students(), await cast.tutor()
        await tutor.model.write(Chat("", "Load."), Sampling(max_tokens=2), Stream())
        model: Any = Forced(tutor.model)
        prompts, rooms = replace(tutor.prompts, codebook_in_prompt=not tuned), empty_rooms(seed)
        students, tutor = (
            replace(students, model=model, prompts=prompts),
            replace(tutor, model=model, prompts=prompts),
        )
        started = time.perf_counter()
        await asyncio.gather(*(discuss(room, students, tutor, settings) for room in rooms))
        return time.perf_counter() - started


def papers_requests(room: Room, number: int) -> Generator[paper.Request, None, None]:
    lines = iter(LINES[number * 2 * TURNS :])
    for turn in range(TURNS):
        student, stage = room.students[turn % len(room.students)], 1 + turn // 5 % 5
        yield paper.student_request(room, student)
        room.messages.append(Message(speaker=student.name, role="student", text=next(lines)))
        yield from paper.verdict_requests(room, room.messages, stage, paper.REASON)
        if paper.speaks_at(turn):
            yield paper.feedback_request(room, stage)
            room.messages.append(Message(speaker=TUTOR, role="tutor", text=next(lines)))


async def paper_on_server(seed: int, url: str) -> float:
    async def discussion(requests: Iterator[paper.Request]) -> None:
        for request in requests:
            lengths = {"max_tokens": request.tokens, "extra_body": {"min_tokens": request.tokens}}
            await client.chat.completions.create(
                model=MODEL, messages=request.messages, temperature=0.8, top_p=0.9, **lengths
            )

    async with AsyncOpenAI(base_url=f"{url.removesuffix('/v1')}/v1", api_key="none") as client:
        started = time.perf_counter()
        await asyncio.gather(
            *(discussion(papers_requests(room, at)) for at, room in enumerate(empty_rooms(seed)))
        )
        return time.perf_counter() - started


def embedded(scratch: Path) -> Iterator[Result]:
    generate = paper.Generate()
    steps = zip(*(papers_requests(room, at) for at, room in enumerate(empty_rooms(1))), strict=True)
    baseline = timed(lambda: [generate(requests) for requests in steps])
    work = f"{WORK}; ours writes a reason only to speak"
    yield Result("simulate, embedded", baseline, asyncio.run(ours(1)), work)
    yield Result(
        "the same, tuned prompts",
        baseline,
        asyncio.run(ours(1, tuned=True)),
        f"{work}, and reads no codebook",
    )


def vllm(scratch: Path) -> Iterator[Result]:
    """Each run has topics of its own, so none finds another's rooms in the server's cache."""
    with tutorium.serving(MODEL, ["--enforce-eager"]) as url:
        asyncio.run(_warm(url))
        baseline = asyncio.run(paper_on_server(1, url))
        direct = asyncio.run(ours(2, server=url))
        yield Result("simulate on vLLM", baseline, direct, f"{WORK}; ours writes a reason only to speak")
        stepwise = asyncio.run(ours(3, server=url, protocol="stepwise"))
        yield Result("simulate on vLLM, stepwise", baseline, stepwise, WORK)
    yield Result("simulate, embedded against our run on vLLM", direct, asyncio.run(ours(2)), WORK)


async def _warm(url: str) -> None:
    async with Cast(SimulateSettings.of(server=url, turns=1)) as cast:
        await discuss(empty_rooms(9)[0], await cast.students(), await cast.tutor(), cast.settings)
