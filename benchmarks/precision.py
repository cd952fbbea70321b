"""How often the default tutor's verdicts in fewer bits equal those in fp32: `python -m benchmarks.precision`."""

import asyncio
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from benchmarks.timing import sample
from tutorium.agents.cast import Cast
from tutorium.simulation.annotate import judge_rooms
from tutorium.simulation.settings import AnnotateSettings

ROOMS = sample(12, "starter:test")


async def verdicts(dtype: str, int8: bool = False) -> tuple[list[Any], float]:
    async with Cast(AnnotateSettings.of(dtype=dtype)) as cast:
        tutor: Any = await cast.tutor()
        network = tutor.model.engine.network
        if int8:
            from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_

            quantize_(network.model, Int8DynamicActivationInt8WeightConfig())
        started = time.perf_counter()
        judged = await judge_rooms(ROOMS, tutor, lambda room: ())
        seconds = time.perf_counter() - started
    return [(one.stage, one.issue, one.intervene) for room in judged for _, one in room.judged()], seconds


def runs() -> Iterator[tuple[str, Any]]:
    yield "fp32", verdicts("float32")
    yield "bf16", verdicts("bfloat16")
    if find_spec("torchao"):
        yield "int8, by torchao", verdicts("float32", int8=True)


if __name__ == "__main__":
    exact: list[Any] = []
    for name, run in runs():
        said, seconds = asyncio.run(run)
        exact = exact or said
        same = sum(one == other for one, other in zip(said, exact, strict=True))
        print(f"| {name} | {seconds:.1f} s | {same} of {len(said)}, {same / len(said):.1%} |", flush=True)
