"""`tutorium export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tutorium.cli.common import Json, Overwrite, RoomFiles, print_json
from tutorium.cli.options import with_flags
from tutorium.datasets.exports import ABOUT, ExportSettings, export
from tutorium.progress import note

app = typer.Typer()


@app.command("export")
@with_flags(ExportSettings)
def export_(
    rooms: RoomFiles,
    as_: Annotated[str, typer.Option("--as", metavar="FORM", help=f"One of {', '.join(ABOUT)}.")],
    out: Annotated[Path, typer.Option(help="The file to write. Its card is written beside it.")],
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Write rooms as training rows, a sheet to correct, or Parquet, with a dataset card."""
    summary = export(rooms, as_, out, overwrite=overwrite, **options)
    if json:
        print_json(vars(summary))
    else:
        note(f"{summary}\n{ABOUT[as_]}")
