"""`tutorium moves`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import Config, Json, Overwrite, RoomFiles, RoomsOut, Servers, print_json, stdout
from tutorium.cli.discourse import Name, Reference
from tutorium.cli.options import with_flags
from tutorium.discourse.moves.scheme import LABEL, PREDICTED
from tutorium.discourse.moves.settings import SHOTS, MoveSettings
from tutorium.progress import note

app = typer.Typer()
moves = typer.Typer(no_args_is_help=True, help="Tag teachers' and students' talk moves.")
app.add_typer(moves, name="moves")

Tagger = Annotated[
    str | None, typer.Option("--model", help="A folder from `moves train`, or a language model to prompt.")
]
Examples = Annotated[
    str | None, typer.Option(help="Labelled rooms from which a language model sees examples.")
]
Shots = Annotated[int, typer.Option(min=0, help="Examples of each move, taken from --examples.")]


@moves.command("train")
@with_flags(MoveSettings)
def train_moves(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Train one tagger for both roles, and print its validation scores. Run it again to resume."""
    scores = tutorium.train_moves(rooms, out, config=config, overwrite=overwrite, **options)
    (print_json if json else _print_moves)(scores)


@moves.command("tag")
def tag_moves(
    rooms: RoomFiles,
    out: RoomsOut,
    model: Tagger = None,
    server: Servers = None,
    examples: Examples = None,
    shots: Shots = SHOTS,
    name: Name = PREDICTED,
    overwrite: Overwrite = False,
) -> None:
    """Give every message a talk move."""
    counts = tutorium.tag_moves(
        rooms,
        out,
        model=model,
        server=server or (),
        examples=examples,
        shots=shots,
        name=name,
        overwrite=overwrite,
    )
    failed = f" The model failed on {counts['failed']}." if counts["failed"] else ""
    note(f"Tagged {counts['tagged']} messages with '{name}' in {out}.{failed}")


@moves.command("evaluate")
def evaluate_moves(
    rooms: RoomFiles,
    model: Tagger = None,
    server: Servers = None,
    examples: Examples = None,
    shots: Shots = SHOTS,
    label: Reference = LABEL,
    name: Name = PREDICTED,
    json: Json = False,
) -> None:
    """Score a tagger, or without --model the tags that the rooms already have."""
    scores = tutorium.evaluate_moves(
        rooms, model=model, server=server or (), examples=examples, shots=shots, label=label, name=name
    )
    (print_json if json else _print_moves)(scores)


def _print_moves(scores: dict[str, dict[str, Any]]) -> None:
    from tutorium.evaluation.tables import table

    overall = {"macro-F1": "macro_f1", "accuracy": "accuracy", "majority": "majority_accuracy"}
    for role, figures in scores.items():
        rows = [(f"F1 of {move}", f"{f1:.1f}") for move, f1 in figures["f1"].items()]
        rows += [(title, f"{figures[key]:.1f}") for title, key in overall.items()]
        stdout.print(table("", (f"{role}, {figures['utterances']} utterances", "%"), rows))
