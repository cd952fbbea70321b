"""The same job on a Ray cluster. Workers make whole rooms and write nothing, so one can die at any moment."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from tutorium.agents.cast import Cast
from tutorium.errors import TutoriumError
from tutorium.models.model import GenerationError
from tutorium.room import Room
from tutorium.simulation.job import Job
from tutorium.simulation.settings import RunSettings

DEATHS = 4  # of workers under one room, before the room counts as the cause


class Worker:
    async def open(
        self, open_job: Callable[[Cast], Awaitable[Job]], settings: RunSettings, folder: Path
    ) -> dict[str, Any]:
        with suppress(OSError):  # relative paths hold wherever the driver's folder is shared
            os.chdir(folder)
        self.job = await open_job(Cast(settings))
        return self.job.record

    async def work(self, start: Room, attempt: int) -> Room:
        return await self.job.work(start, attempt)


class ClusterJob:
    """A job whose `work` goes to one worker for each node or, with embedded models, for each GPU."""

    def __init__(
        self, ray: Any, job: Job, open_job: Callable[[Cast], Awaitable[Job]], settings: RunSettings
    ) -> None:
        self.name, self.record = job.name, job.record
        self.ids, self.starts, self.check = job.ids, job.starts, job.check
        self.ray, self.open_job, self.settings = ray, open_job, settings
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]
        gpus = 0 if settings.urls("tutor") else int(sum(node.get("GPU", 0) for node in nodes))
        self.workers, self.each = gpus or len(nodes), job.rooms_at_once
        if not self.workers:
            raise TutoriumError(f"The Ray cluster at {settings.ray} has no node with a CPU to work on.")
        self.rooms_at_once = self.workers * self.each
        threads = {"OMP_NUM_THREADS": str(max(1, int(min(node["CPU"] for node in nodes))))}
        self._actor = ray.remote(Worker).options(
            num_cpus=0 if gpus else 0.01,
            num_gpus=1 if gpus else 0,
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": threads},
        )
        self._places: asyncio.Queue[Any] = asyncio.Queue()  # a worker for each room that it can take on
        self._replacements: dict[Any, asyncio.Task[None]] = {}  # by the worker that died

    async def hire(self, count: int) -> None:
        workers = [self._actor.remote() for _ in range(count)]
        for worker in workers:
            if (
                await self._result(worker.open.remote(self.open_job, self.settings, Path.cwd()))
                != self.record
            ):
                raise TutoriumError(
                    "A Ray worker has other models or prompts than this machine. Give all the same files."
                )
        for worker in workers * self.each:
            self._places.put_nowait(worker)

    async def work(self, start: Room, attempt: int) -> Room:
        for _ in range(DEATHS):
            worker = await self._place()
            try:
                return await self._result(worker.work.remote(start, attempt))
            except self.ray.exceptions.RayActorError:
                if worker not in self._replacements:
                    self._replacements[worker] = asyncio.create_task(self.hire(1))
            finally:
                self._places.put_nowait(worker)
        raise GenerationError(f"{DEATHS} Ray workers died while making this room")

    async def _place(self) -> Any:
        while True:
            with suppress(TimeoutError):
                if (worker := await asyncio.wait_for(self._places.get(), 5)) not in self._replacements:
                    return worker
            lost = [
                task.exception() for task in self._replacements.values() if task.done() and task.exception()
            ]
            if len(lost) >= self.workers:
                raise TutoriumError(
                    f"Ray can't replace its workers ({lost[-1]}). Mend the cluster and run this again."
                )

    async def _result(self, call: Any) -> Any:
        try:
            return await call
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from None


@asynccontextmanager
async def on_cluster(
    job: Job, open_job: Callable[[Cast], Awaitable[Job]], settings: RunSettings
) -> AsyncIterator[Job]:
    try:
        import ray
    except ImportError:
        raise TutoriumError("--ray needs Ray: pip install 'ray>=2.50'") from None
    ours = not ray.is_initialized()
    try:
        if ours:
            ray.init(settings.ray, logging_level="error", log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise TutoriumError(
            f"No Ray cluster answers at {settings.ray}. Start one with `ray start`. ({error})"
        ) from None
    try:
        spread = ClusterJob(ray, job, open_job, settings)
        await spread.hire(spread.workers)
        yield spread
    finally:
        if ours:
            ray.shutdown()
