"""`tutorium replay`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Overwrite, RoomFile, stdout
from tutorium.cli.options import with_flags
from tutorium.codebook import read_codebook
from tutorium.errors import TutoriumError
from tutorium.progress import note
from tutorium.simulation.settings import AnnotateSettings
from tutorium.simulation.trial_settings import SEATING, ForkSettings

app = typer.Typer()


@app.command()
@with_flags(ForkSettings, without=(*SEATING, "arms"))
def replay(
    rooms: RoomFile,
    room: Annotated[str | None, typer.Option(metavar="ID", help="The room. Default: the first.")] = None,
    fork_at: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the first N messages, and simulate on from there.")
    ] = None,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", help="Fork with this arm, as in `compare`. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The room file to write the forks to.")] = None,
    config: Config = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Show a room, show where another tutor would judge it differently, or fork it."""
    given = {name: value for name, value in options.items() if value is not None}
    if fork_at is None:
        flags = [*given, *["arm"] * bool(arms), *["out"] * bool(out)]
        if stray := [name for name in flags if name not in AnnotateSettings.model_fields]:
            raise TutoriumError(f"--{stray[0].replace('_', '-')} is for a fork. Say where, with --fork-at N.")
        stdout.print(tutorium.replay(rooms, room, config=config, **given))
        return
    from tutorium.evaluation.arm_tables import fork_tables

    forks = tutorium.fork(
        rooms, fork_at, out, room=room, arms=arms or None, config=config, overwrite=overwrite, **given
    )
    stdout.print(fork_tables(forks, read_codebook(ForkSettings.of(config, **given).codebook)))
    note(f"The forks are in {out}." if out else "Nothing was saved. --out keeps the forks.")
