"""Commands and their Python functions on small and large inputs: `python -m benchmarks.sizes [COMMAND...]`."""

import contextlib
import io
import itertools
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tutorium
from benchmarks.timing import MODEL, timed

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
    "annotate": (
        f"--model {MODEL} --labels-only --out {{out}}",
        lambda rooms, out: tutorium.annotate(rooms, out, model=MODEL, labels_only=True),
    ),
    "train": (
        f"--base {MODEL} --method sft --validation 0 --out {{out}}",
        lambda rooms, out: tutorium.train(rooms, out, base=MODEL, method="sft", validation=0),
    ),
}
NEED_A_MODEL = ("annotate", "train")  # the largest size would take them a quarter of an hour each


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


def measure(name: str, rooms: Path, out: Path) -> str:
    flags, function = COMMANDS[name]
    rooms = rooms.with_suffix(".csv") if name == "import" else rooms
    command = [
        sys.executable,
        "-m",
        "tutorium",
        name,
        str(rooms),
        *flags.format(rooms=rooms, out=out).split(),
    ]
    seconds = timed(lambda: subprocess.run(command, capture_output=True, check=True))
    with contextlib.redirect_stderr(io.StringIO()):
        in_python = timed(lambda: function(rooms, f"{out}-python"))
    return f"{seconds:.1f} / {in_python:.2f} s"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        corpora = [corpus(Path(scratch), *size) for size in SIZES]
        for name in sys.argv[1:] or COMMANDS:
            sizes = corpora[:-1] if name in NEED_A_MODEL else corpora
            cells = [measure(name, rooms, Path(scratch, f"{name}-{rooms.stem}")) for rooms in sizes]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
