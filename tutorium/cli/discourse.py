"""What `moves`, `acts` and `strategy` share."""

from typing import Annotated, Any

import typer

from tutorium.cli.common import stdout

Name = Annotated[str, typer.Option(help="The label that holds the model's answers.")]
Reference = Annotated[str, typer.Option(help="The label to score against.")]
Folds = Annotated[int, typer.Option(help="Folds of whole rooms.")]


def print_methods(scores: dict[str, dict[str, Any]], size: str) -> None:
    from tutorium.evaluation.tables import table

    rows = []
    for method, figures in scores.items():
        times = f"{figures['times_majority']:.2f}" if figures["times_majority"] else ""
        sizes = ", ".join(map(str, figures.get(size, ())))
        rows.append((method, f"{figures['accuracy']:.1f}", times, f"{figures['macro_f1']:.1f}", sizes))
    stdout.print(table("", ("method", "accuracy %", "× majority", "macro-F1 %", size), rows))
