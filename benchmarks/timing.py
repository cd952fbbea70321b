"""What all the cases share: the model, the sample, and the form of a result."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from tutorium.datasets.rooms import read_rooms, spread
from tutorium.room import Room

MODEL = os.environ.get("MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")


@dataclass(frozen=True)
class Result:
    job: str
    baseline: float  # seconds
    ours: float
    work: str

    def __str__(self) -> str:
        ratio = self.baseline / self.ours
        return f"| {self.job} | {self.baseline:.1f} s | {self.ours:.1f} s | {ratio:.1f}× | {self.work} |"


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds that `tutorium` takes, and its megabytes at the peak."""
    started, command = time.perf_counter(), [sys.executable, "-m", "tutorium", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def sample(count: int, source: str = "starter:train") -> list[Room]:
    return list(spread(read_rooms(source), count))
