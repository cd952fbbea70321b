"""`tutorium evaluate`."""

from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Json, RoomFiles, print_json, stdout
from tutorium.cli.options import with_flags
from tutorium.evaluation.settings import EvaluateSettings

app = typer.Typer()


@app.command()
@with_flags(EvaluateSettings, without=("student_model", "student_server", "temperature", "ray"))
def evaluate(
    rooms: RoomFiles,
    predictions: Annotated[
        str | None, typer.Option(help="Score these judged rooms, and run no tutor.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add confusion matrices and each issue.")
    ] = False,
    json: Json = False,
    config: Config = None,
    **options: Any,
) -> None:
    """Score a tutor against the labels of rooms."""
    from tutorium.evaluation.tables import score_tables

    evaluation = tutorium.evaluate(rooms, predictions, config=config, **options)
    if json:
        print_json(evaluation)
    else:
        stdout.print(score_tables(evaluation, evaluation.tutor, details=details))
