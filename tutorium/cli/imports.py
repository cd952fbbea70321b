"""`tutorium import`."""

from pathlib import Path
from typing import Annotated

import typer

from tutorium.cli.common import Json, Overwrite, RoomsOut, flag, print_json
from tutorium.datasets.importers.job import ImportSettings
from tutorium.progress import note

app = typer.Typer()


@app.command("import")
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
    speaker_column: Annotated[str | None, flag(ImportSettings, "speaker_column")] = None,
    text_column: Annotated[str | None, flag(ImportSettings, "text_column")] = None,
    room_column: Annotated[str | None, flag(ImportSettings, "room_column")] = None,
    role_column: Annotated[str | None, flag(ImportSettings, "role_column")] = None,
    time_column: Annotated[str | None, flag(ImportSettings, "time_column")] = None,
    label_columns: Annotated[
        list[str] | None, flag(ImportSettings, "label_columns", "--label-column")
    ] = None,
    tutors: Annotated[list[str] | None, flag(ImportSettings, "tutors", "--tutor")] = None,
    topic: Annotated[str | None, flag(ImportSettings, "topic")] = None,
    labeller: Annotated[str | None, flag(ImportSettings, "labeller")] = None,
    pseudonymize: Annotated[bool, flag(ImportSettings, "pseudonymize", "--pseudonymize")] = False,
    codebook: Annotated[Path | None, typer.Option(help="The codebook of the judgments.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Make rooms of real discussions, telling each file's format from its content."""
    from tutorium.datasets.importers.sources import import_rooms
    from tutorium.prompts.prompts import read_codebook

    summary = import_rooms(
        sources,
        out,
        labels=labels,
        codebook=read_codebook(codebook),
        overwrite=overwrite,
        speaker_column=speaker_column,
        text_column=text_column,
        room_column=room_column,
        role_column=role_column,
        time_column=time_column,
        label_columns=label_columns,
        tutors=tutors,
        topic=topic,
        labeller=labeller,
        pseudonymize=pseudonymize,
    )
    if json:
        print_json(vars(summary))
    else:
        note(f"Wrote {out}.\n{summary}")
