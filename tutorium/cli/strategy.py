"""`tutorium strategy`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

import tutorium
from tutorium.cli.common import Config, Json, Overwrite, RoomFiles, print_json, stdout
from tutorium.cli.discourse import Folds, print_methods
from tutorium.cli.options import with_flags
from tutorium.discourse.folds import FOLDS
from tutorium.discourse.labels import one_line
from tutorium.discourse.strategy.settings import StrategySettings

app = typer.Typer()
strategy = typer.Typer(no_args_is_help=True, help="Model what a tutor does next.")
app.add_typer(strategy, name="strategy")

MoveLabel = Annotated[str, typer.Option(help=StrategySettings.model_fields["label"].description)]


@strategy.command("fit")
@with_flags(StrategySettings, without=("label",))
def fit_strategy(
    rooms: RoomFiles,
    label: MoveLabel,
    out: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    diagram: Annotated[Path | None, typer.Option(help="Draw its states here, as SVG.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="markov, hmm, hhmm or hybrid. By default hmm, or hhmm with --subtask.")
    ] = None,
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit a model of the dialogue, and show its states."""
    from tutorium.discourse.strategy.diagram import describe_states

    model = tutorium.fit_strategy(
        rooms, label, out, kind=kind, diagram=diagram, overwrite=overwrite, config=config, **options
    )
    if json:
        return print_json(model)
    for title, described in describe_states(model).items():
        table = Table("state", "share", "observes", "then", title=one_line(title), show_lines=True)
        for state in described:
            table.add_row(
                one_line(state.name), f"{state.share:.0%}", *map(_chances, (state.observations, state.onward))
            )
        stdout.print(table)


@strategy.command("evaluate")
@with_flags(StrategySettings, without=("label",))
def evaluate_strategy(
    rooms: RoomFiles,
    label: MoveLabel,
    folds: Folds = FOLDS,
    split: Annotated[
        str | None, typer.Option(help="Instead of folds, test where this label is 'test'.")
    ] = None,
    config: Config = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score each model's prediction of the next move, with whole rooms held out."""
    scores = tutorium.evaluate_strategy(rooms, label, folds=folds, split=split, config=config, **options)
    print_json(scores) if json else print_methods(scores, "states")


def _chances(chances: dict[str, float]) -> str:
    return "\n".join(f"{chance:4.0%} {one_line(name)}" for name, chance in chances.items())
