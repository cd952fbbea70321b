"""`tutorium acts`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

import tutorium
from tutorium.cli.common import Config, Json, Overwrite, RoomFiles, print_json, stdout
from tutorium.cli.discourse import Folds, Name, Reference, print_methods
from tutorium.cli.options import with_flags
from tutorium.discourse.acts.settings import CLUSTER, ActSettings
from tutorium.discourse.folds import FOLDS
from tutorium.discourse.labels import one_line

app = typer.Typer()
acts = typer.Typer(no_args_is_help=True, help="Find dialogue acts without labels.")
app.add_typer(acts, name="acts")


@acts.command("cluster")
@with_flags(ActSettings)
def cluster_acts(
    rooms: RoomFiles,
    out: Annotated[
        Path | None, typer.Option(help="Write the rooms here, with each message's cluster.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="Place the messages in this saved model's clusters.")
    ] = None,
    name: Name = CLUSTER,
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Cluster messages, and show each cluster's medoid and examples."""
    found = tutorium.cluster_acts(
        rooms, out, save=save, model=model, name=name, overwrite=overwrite, config=config, **options
    )
    if json:
        return print_json(found)
    table = Table("cluster", "messages", "medoid, then examples", show_lines=True)
    for cluster in found.clusters:
        texts = "\n  ".join(one_line(text) for text in (cluster.medoid, *cluster.examples))
        table.add_row(cluster.label, str(cluster.messages), texts)
    stdout.print(table)


@acts.command("evaluate")
@with_flags(ActSettings, without=("method",))
def evaluate_acts(
    rooms: RoomFiles,
    label: Reference,
    method: Annotated[
        list[str] | None, typer.Option(help="A method to score. Repeat it; all by default.")
    ] = None,
    folds: Folds = FOLDS,
    config: Config = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score each method's clusters against a corpus's labels, with whole rooms held out."""
    scores = tutorium.evaluate_acts(rooms, label, method=method, folds=folds, config=config, **options)
    print_json(scores) if json else print_methods(scores, "clusters")
