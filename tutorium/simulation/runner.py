"""Keeping many rooms going at once, and writing each down as it finishes."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from tutorium.agents.cast import Cast
from tutorium.datasets.log import RoomLog
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.models.model import GenerationError
from tutorium.progress import progress
from tutorium.room import Room
from tutorium.simulation.cluster import on_cluster
from tutorium.simulation.job import Job
from tutorium.simulation.settings import RunSettings
from tutorium.simulation.summary import Summary

Item = TypeVar("Item")
Result = TypeVar("Result")

ATTEMPTS = 2  # at one room in one run
HOPELESS = 20  # rooms failing in a row


def run_job(
    open_job: Callable[[Cast], Awaitable[Job]], settings: RunSettings, out: StrPath, overwrite: bool
) -> Summary:
    async def run(log: RoomLog) -> Summary:
        async with Cast(settings) as cast:
            job = await open_job(cast)
            log.resume(lambda room: _check_same_run(room, job, out), overwrite)
            if settings.ray:
                job = await cast.enter_async_context(on_cluster(job, open_job, settings))
            elif any(room_id not in log.offsets for room_id in job.ids()):
                cast.load_weights()
            return await _fill(log, job)

    with RoomLog(out) as log:
        return run_async(run(log))


async def each(items: Iterable[Item], work: Callable[[Item], Awaitable[None]], at_once: int) -> None:
    """Work on every item. A slow one holds up no other, and the first error stops them all."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(at_once):
                workers.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def run_async(work: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, but also in a notebook, whose thread already has an event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


async def _fill(log: RoomLog, job: Job) -> Summary:
    ids = job.ids()
    summary, in_a_row = Summary(log.path, resumed=len(log.offsets)), 0

    async def finish(start: Room) -> None:
        nonlocal in_a_row
        earlier = log.attempts.get(start.id, 0)
        try:
            room = await _attempt(job, start, range(earlier, earlier + ATTEMPTS))
        except GenerationError as error:
            log.fail(start.id, error, earlier + ATTEMPTS)
            summary.failed[start.id] = str(error)
            in_a_row += not earlier  # a room that failed before says nothing about the others
            if in_a_row >= HOPELESS:
                raise TutoriumError(
                    f"{HOPELESS} rooms in a row failed, so the run stopped. The last: {error}."
                ) from None
        else:
            room.origin.settings[job.name], in_a_row = job.record, 0
            log.add(room)
            summary.add(room)
        advance()

    with progress(job.name, len(ids), sum(room_id in log.offsets for room_id in ids)) as advance:
        await each((room for room in job.starts() if room.id not in log.offsets), finish, job.rooms_at_once)
    log.sort(ids)
    return summary.stopped()


async def _attempt(job: Job, start: Room, attempts: range) -> Room:
    for attempt in attempts[:-1]:
        with suppress(GenerationError):
            return await job.work(start, attempt)
    return await job.work(start, attempts[-1])


def _check_same_run(room: Room, job: Job, out: StrPath) -> None:
    remedy = "Choose another name, or pass --overwrite to start again."
    if job.name not in room.origin.settings:
        raise TutoriumError(f"{out} already exists, and `{job.name}` did not write it. {remedy}")
    for name, now in job.record.items():
        if (before := room.origin.settings[job.name].get(name, now)) != now:
            raise TutoriumError(f"{out} was made with {name} = {before}, and this run has {now}. {remedy}")
    job.check(room)
