"""What a simulation will cost, from a few of its rooms."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.simulation.settings import SimulateSettings
from tutorium.simulation.simulate import simulate

SAMPLE = 8


@dataclass(frozen=True)
class Estimate:
    rooms: int
    sample: int  # the rooms that were run, all at once
    turns: int
    tokens: dict[str, int]  # read, cached and written
    megabytes: float
    seconds: float

    def __str__(self) -> str:
        tokens = ", ".join(f"{count:,} {kind}" for kind, count in self.tokens.items())
        return (
            f"{self.rooms:,} rooms will have about {self.turns:,} turns and take {self.megabytes:,.1f} MB.\n"
            f"Tokens: {tokens}.\n"
            f"Time: {timedelta(seconds=round(self.seconds))} at the pace of {self.sample} rooms at once. A run "
            "with more at once is faster; pass --concurrency to measure that many."
        )


def estimate(*, config: StrPath | None = None, **options: Any) -> Estimate:
    """Run the first rooms of a simulation, keep none, and scale their cost to all of its `rooms`."""
    settings = SimulateSettings.of(config, **options)
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "sample.jsonl")
        options["rooms"] = min(settings.rooms, settings.concurrency or SAMPLE)
        sample = simulate(out, config=config, **options)
        size = out.stat().st_size
    if not sample.rooms:
        raise TutoriumError(f"Every room of the sample failed: {next(iter(sample.failed.values()))}.")
    scale = settings.rooms / sample.rooms
    tokens = {kind: round(count * scale) for kind, count in sample.tokens.items()}
    return Estimate(
        settings.rooms,
        sample.rooms,
        round(sample.turns * scale),
        tokens,
        size * scale / 1e6,
        sample.seconds * scale,
    )
