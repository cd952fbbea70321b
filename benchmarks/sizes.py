"""Commands and their Python functions on small and large inputs: `python -m benchmarks.sizes [COMMAND...]`."""

import contextlib
import io
import itertools
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tutorium
from benchmarks.timing import MODEL, run_command, timed

SIZES = [(1, 10), (64, 10), (1, 500), (64, 500)]  # rooms, and messages in each
# The flags of each command, and the same call in Python.
COMMANDS = {
    "stats": ("", lambda rooms, out: tutorium.stats(rooms)),
    "split": ("--out {out}", lambda rooms, out: tutorium.split(rooms, out)),
    "filter": ("--out {out}", lambda rooms, out: tutorium.filter_rooms(rooms, out)),
    "export": ("--as csv --out {out}.csv", lambda rooms, out: tutorium.export(rooms, "csv", f"{out}.csv")),
    "import": ("--out {out}", lambda rooms, out: tutorium.import_rooms(rooms, out)),
    "evaluate": (
        "--predictions {rooms} --labels-only",
        lambda rooms, out: tutorium.evaluate(rooms, rooms, labels_only=True),
    ),
    "report": ("--out {out}.html", lambda rooms, out: tutorium.report(rooms, f"{out}.html")),
    "replay": ("", lambda rooms, out: tutorium.replay(rooms)),
    "annotate": (
        f"--model {MODEL} --labels-only --out {{out}}",
        lambda rooms, out: tutorium.annotate(rooms, out, model=MODEL, labels_only=True),
    ),
    "train": (
        f"--base {MODEL} --method sft --validation 0 --out {{out}}",
        lambda rooms, out: tutorium.train(rooms, out, base=MODEL, method="sft", validation=0),
    ),
}
NEED_A_MODEL = ("annotate", "train")  # which would take hours at the largest size


def corpus(folder: Path, rooms: int, messages: int) -> Path:
    """Rooms of the wanted length, cut from the starter corpus's messages end to end."""
    starter = list(tutorium.read_rooms("starter:train"))
    said = itertools.cycle(message for room in starter for message in room.messages)
    made = (
        room.model_copy(update={"messages": list(itertools.islice(said, messages))})
        for room in starter[:rooms]
    )
    tutorium.write_rooms(made, path := folder / f"{rooms}x{messages}.jsonl")
    tutorium.export(path, "csv", path.with_suffix(".csv"))
    return path


def measure(name: str, rooms: Path, out: Path, in_python: bool) -> str:
    if name == "split" and rooms.stem.startswith("1x"):
        return ""
    flags, function = COMMANDS[name]
    rooms = rooms.with_suffix(".csv") if name == "import" else rooms
    seconds, peak = run_command(name, rooms, *flags.format(rooms=rooms, out=out).split())
    if not in_python:
        return f"{seconds:.0f} s, {peak / 1024:.1f} GB"
    with contextlib.redirect_stderr(io.StringIO()):
        return f"{seconds:.1f} / {timed(lambda: function(rooms, f'{out}-python')):.2f}"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        corpora = [corpus(Path(scratch), *size) for size in SIZES]
        for name in sys.argv[1:] or COMMANDS:
            sizes = corpora[:-1] if name in NEED_A_MODEL else corpora
            in_python = corpora[:1] if name in NEED_A_MODEL else corpora  # beyond that, only start-up differs
            cells = [
                measure(name, each, Path(scratch, f"{name}-{each.stem}"), each in in_python) for each in sizes
            ]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
