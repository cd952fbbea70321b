"""`tutorium import`."""

from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Json, Overwrite, RoomsOut, print_json
from tutorium.cli.options import with_flags
from tutorium.datasets.importers.job import ImportSettings
from tutorium.progress import note

app = typer.Typer()


@app.command("import")
@with_flags(ImportSettings)
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="FILE_OR_FOLDER...", help="Tables, transcripts, captions or JSON chats."),
    ],
    out: RoomsOut,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            help="Judgments to join, or starter:delidata-train or -test. Only their rooms are written."
        ),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Make rooms of real discussions, telling each file's format from its content."""
    summary = tutorium.import_rooms(sources, out, labels=labels, overwrite=overwrite, **options)
    if json:
        print_json(vars(summary))
    else:
        note(f"Wrote {out}.\n{summary}")
