"""`tutorium simulate` and `tutorium annotate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Overwrite, RoomFiles, RoomsOut
from tutorium.cli.options import with_flags
from tutorium.errors import TutoriumError
from tutorium.progress import note
from tutorium.simulation.settings import AnnotateSettings, SimulateSettings
from tutorium.simulation.summary import Summary

app = typer.Typer()


@app.command()
@with_flags(SimulateSettings)
def simulate(
    out: Annotated[Path | None, typer.Option(help="The room file to write.")] = None,
    config: Config = None,
    overwrite: Overwrite = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only project tokens and time.")] = False,
    **options: Any,
) -> None:
    """Simulate group discussions with a tutor. Run it again to resume."""
    if estimate:
        print(tutorium.estimate(config=config, **options))
    elif out is None:
        raise TutoriumError("Name the room file to write, as in --out rooms.jsonl.")
    else:
        _finish(tutorium.simulate(out, config=config, overwrite=overwrite, **options))


@app.command()
@with_flags(AnnotateSettings, without=("student_model", "student_server", "temperature"))
def annotate(
    rooms: RoomFiles, out: RoomsOut, config: Config = None, overwrite: Overwrite = False, **options: Any
) -> None:
    """Have a tutor judge every student message of existing rooms. Run it again to resume."""
    _finish(tutorium.annotate(rooms, out, config=config, overwrite=overwrite, **options))


def _finish(summary: Summary) -> None:
    note(str(summary))
    if summary.failed:
        raise typer.Exit(1)
