"""`tutorium train`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Overwrite, RoomFiles
from tutorium.cli.options import with_flags
from tutorium.progress import note
from tutorium.training.settings import TrainSettings

app = typer.Typer()


@app.command()
@with_flags(TrainSettings)
def train(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The trained folder to write.")],
    config: Config = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Tune a tutor or students with LoRA, by SFT and DPO. Run it again to resume."""
    trained = tutorium.train(rooms, out, config=config, overwrite=overwrite, **options)
    if os.environ.get("RANK", "0") == "0":
        note(str(trained))
