"""`tutorium chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

import tutorium
from tutorium.cli.common import Config, Overwrite, stdout
from tutorium.cli.options import with_flags
from tutorium.progress import note
from tutorium.room import Room
from tutorium.simulation.trial_settings import ChatSettings

app = typer.Typer()


@app.command()
@with_flags(ChatSettings, without=("rooms", "plant", "min_turns", "ray"))
def chat(
    out: Annotated[
        Path | None, typer.Option(help="The room file to write. Default: a new chat-N.jsonl.")
    ] = None,
    config: Config = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Join a discussion with simulated students and the tutor."""
    out = out or next(path for n in count(1) if not (path := Path(f"chat-{n}.jsonl")).exists())
    room = tutorium.chat(_lines(), out, show=_Screen(), config=config, overwrite=overwrite, **options)
    note(f"Saved. `tutorium replay {out}` shows the judgments." if room.messages else "Nothing was said.")


class _Screen:
    """Prints what is new in the room."""

    shown: int | None = None

    def __call__(self, room: Room) -> None:
        from tutorium.simulation.transcript import heading, line, plain

        person = room.origin.details["person"]
        if self.shown is None:
            stdout.print(heading(room))
            for fact in next(student for student in room.students if student.name == person).knowledge:
                stdout.print(Text(plain(f"Only you know: {fact}")))
            note(f"You are {person}. An empty line lets the others talk, and /quit or Ctrl-D leaves.")
        for number, message in list(enumerate(room.messages, 1))[self.shown :]:
            if message.speaker != person or message.role == "tutor" or not _is_typed():
                stdout.print(line(message, number))
        self.shown = len(room.messages)


def _is_typed() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` its line editing)
    try:
        while (line := input("   > " if _is_typed() else "")).strip() != "/quit":
            yield line.encode(errors="replace").decode()
    except (EOFError, KeyboardInterrupt):
        note("")  # leave the prompt's line
