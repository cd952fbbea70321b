"""`tutorium compare` and `tutorium pairs`."""

from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Json, Overwrite, RoomFiles, RoomsOut, print_json, stdout
from tutorium.cli.options import with_flags
from tutorium.codebook import read_codebook
from tutorium.evaluation.comparison_settings import CompareSettings, PairsSettings
from tutorium.progress import note
from tutorium.simulation.trial_settings import SEATING

app = typer.Typer()

ARMS = (
    "silent, always, placebo, tutor, a model, MODEL@URL or module:function, each with NAME= before it if you "
    "like. The first is the baseline. Default: silent placebo tutor."
)


@app.command()
@with_flags(CompareSettings, without=("arms", "plant"))
def compare(
    out: RoomsOut,
    arms: Annotated[list[str] | None, typer.Argument(metavar="[ARMS]...", help=ARMS)] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add each stage step, the gaps and metacognition.")
    ] = False,
    json: Json = False,
    config: Config = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Run several tutors on the same groups, and compare what follows. Run it again to resume."""
    from tutorium.evaluation.arm_tables import arm_tables

    comparison = tutorium.compare(out, arms=arms or None, config=config, overwrite=overwrite, **options)
    if json:
        print_json(comparison)
    else:
        codebook = read_codebook(CompareSettings.of(config, **options).codebook)
        stdout.print(arm_tables(comparison, details=details, codebook=codebook))
    if comparison.left_out:
        raise typer.Exit(1)


@app.command()
@with_flags(PairsSettings, without=(*SEATING, "gap", "min_turns", "threshold"))
def pairs(
    rooms: RoomFiles, out: RoomsOut, config: Config = None, overwrite: Overwrite = False, **options: Any
) -> None:
    """Try silence and several pieces of feedback, for DPO pairs by outcome. Run it again to resume."""
    summary = tutorium.pairs(rooms, out, config=config, overwrite=overwrite, **options)
    note(str(summary))
    if summary.failed:
        raise typer.Exit(1)
