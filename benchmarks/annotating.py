"""Labels alone for existing rooms: one tree for each room, against three prompts for each message."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.paper import Generate, verdict_requests
from benchmarks.timing import MODEL, Result, sample, timed
from tutorium.agents.cast import Cast
from tutorium.models.model import Chat, Sampling, Stream
from tutorium.room import Room
from tutorium.simulation.annotate import judge_rooms
from tutorium.simulation.settings import AnnotateSettings

BATCH = 8


def annotate(scratch: Path) -> Iterator[Result]:
    rooms, generate = sample(3, "starter:test"), Generate()
    requests = [
        request
        for room in rooms
        for at, judgment in room.judged()
        for request in verdict_requests(room, room.messages[: at + 1], judgment.stage, reason=0)
    ]
    requests.sort(key=lambda request: len(str(request.messages)))  # so that a batch has little padding
    generate(requests[:1])
    baseline = timed(lambda: [generate(requests[at : at + BATCH]) for at in range(0, len(requests), BATCH)])
    work = (
        f"{len(rooms)} rooms, {len(requests) // 3} messages; ours reads the whole codebook and adds triggers"
    )
    yield Result("annotate, labels only, embedded", baseline, asyncio.run(_ours(rooms)), work)


async def _ours(rooms: list[Room]) -> float:
    async with Cast(AnnotateSettings.of(model=MODEL)) as cast:
        tutor = await cast.tutor()
        await tutor.model.write(Chat("", "Load."), Sampling(max_tokens=2), Stream())
        started = time.perf_counter()
        await judge_rooms(rooms, tutor, lambda room: ())
        return time.perf_counter() - started
