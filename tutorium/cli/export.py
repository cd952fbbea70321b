"""`tutorium export`."""

from pathlib import Path
from typing import Annotated

import typer

from tutorium.cli.common import Json, Overwrite, RoomFiles, flag, print_json
from tutorium.datasets.exports import ABOUT, ExportSettings, export
from tutorium.progress import note

app = typer.Typer()


@app.command("export")
def export_(
    rooms: RoomFiles,
    as_: Annotated[str, typer.Option("--as", metavar="FORM", help=f"One of {', '.join(ABOUT)}.")],
    out: Annotated[Path, typer.Option(help="The file to write. Its card is written beside it.")],
    roles: Annotated[list[str] | None, flag(ExportSettings, "roles", "--role")] = None,
    pairing: Annotated[str | None, flag(ExportSettings, "pairing")] = None,
    seed: Annotated[int | None, flag(ExportSettings, "seed")] = None,
    window: Annotated[int | None, flag(ExportSettings, "window")] = None,
    codebook_in_prompt: Annotated[
        bool | None, flag(ExportSettings, "codebook_in_prompt", "--codebook-in-prompt")
    ] = None,
    codebook: Annotated[Path | None, flag(ExportSettings, "codebook")] = None,
    templates: Annotated[Path | None, flag(ExportSettings, "templates")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write rooms as training rows, a sheet to correct, or Parquet, with a dataset card."""
    summary = export(
        rooms,
        as_,
        out,
        overwrite=overwrite,
        roles=roles,
        pairing=pairing,
        seed=seed,
        window=window,
        codebook_in_prompt=codebook_in_prompt,
        codebook=codebook,
        templates=templates,
    )
    if json:
        print_json(vars(summary))
    else:
        note(f"{summary}\n{ABOUT[as_]}")
