"""`moves`, `acts` and `strategy`: what goes on in a discussion."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

import tutorium
from tutorium.cli.common import (
    Config,
    Json,
    Overwrite,
    RoomFiles,
    RoomsOut,
    Servers,
    flag,
    print_json,
    stdout,
)
from tutorium.discourse.acts.settings import CLUSTER, ActSettings
from tutorium.discourse.folds import FOLDS
from tutorium.discourse.labels import one_line
from tutorium.discourse.moves.scheme import LABEL, PREDICTED
from tutorium.discourse.moves.settings import SHOTS, MoveSettings
from tutorium.discourse.strategy.settings import StrategySettings
from tutorium.progress import note

app = typer.Typer()
moves = typer.Typer(no_args_is_help=True, help="Tag teachers' and students' talk moves.")
acts = typer.Typer(no_args_is_help=True, help="Find dialogue acts without labels.")
strategy = typer.Typer(no_args_is_help=True, help="Model what a tutor does next.")
app.add_typer(moves, name="moves")
app.add_typer(acts, name="acts")
app.add_typer(strategy, name="strategy")

Tagger = Annotated[
    str | None, typer.Option("--model", help="A folder from `moves train`, or a language model to prompt.")
]
Examples = Annotated[
    str | None, typer.Option(help="Labelled rooms from which a language model sees examples.")
]
Shots = Annotated[int, typer.Option(min=0, help="Examples of each move, taken from --examples.")]
Name = Annotated[str, typer.Option(help="The label that holds the model's answers.")]
Reference = Annotated[str, typer.Option(help="The label to score against.")]
Folds = Annotated[int, typer.Option(help="Folds of whole rooms.")]

ActRole = Annotated[str | None, flag(ActSettings, "role")]
Clusters = Annotated[int | None, flag(ActSettings, "clusters")]
Sample = Annotated[int | None, flag(ActSettings, "sample")]
ActSeed = Annotated[int | None, flag(ActSettings, "seed")]

MoveLabel = Annotated[str, typer.Option(help=StrategySettings.model_fields["label"].description)]
Subtask = Annotated[str | None, flag(StrategySettings, "subtask")]
Events = Annotated[str | None, flag(StrategySettings, "events")]
Mover = Annotated[str | None, flag(StrategySettings, "role")]
States = Annotated[int | None, flag(StrategySettings, "states")]
Join = Annotated[bool | None, flag(StrategySettings, "join", "--join/--no-join")]
StrategySeed = Annotated[int | None, flag(StrategySettings, "seed")]


@moves.command("train")
def train_moves(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    encoder: Annotated[str | None, flag(MoveSettings, "encoder")] = None,
    label: Annotated[str | None, flag(MoveSettings, "label")] = None,
    context: Annotated[str | None, flag(MoveSettings, "context")] = None,
    speakers: Annotated[str | None, flag(MoveSettings, "speakers")] = None,
    echoes: Annotated[bool | None, flag(MoveSettings, "echoes", "--echoes/--no-echoes")] = None,
    window: Annotated[int | None, flag(MoveSettings, "window")] = None,
    epochs: Annotated[int | None, flag(MoveSettings, "epochs")] = None,
    learning_rate: Annotated[float | None, flag(MoveSettings, "learning_rate")] = None,
    dropout: Annotated[float | None, flag(MoveSettings, "dropout")] = None,
    seed: Annotated[int | None, flag(MoveSettings, "seed")] = None,
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train one tagger for both roles, and print its validation scores. Run it again to resume."""
    reading = {"context": context, "speakers": speakers, "echoes": echoes, "window": window}
    learning = {"epochs": epochs, "learning_rate": learning_rate, "dropout": dropout, "seed": seed}
    scores = tutorium.train_moves(
        rooms, out, config=config, overwrite=overwrite, encoder=encoder, label=label, **reading, **learning
    )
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
        servers=server or (),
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
        rooms, model=model, servers=server or (), examples=examples, shots=shots, label=label, name=name
    )
    (print_json if json else _print_moves)(scores)


@acts.command("cluster")
def cluster_acts(
    rooms: RoomFiles,
    out: Annotated[
        Path | None, typer.Option(help="Write the rooms here, with each message's cluster.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="Place the messages in this saved model's clusters.")
    ] = None,
    method: Annotated[str | None, flag(ActSettings, "method")] = None,
    role: ActRole = None,
    clusters: Clusters = None,
    sample: Sample = None,
    seed: ActSeed = None,
    name: Name = CLUSTER,
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Cluster messages, and show each cluster's medoid and examples."""
    given = {"method": method, "role": role, "clusters": clusters, "sample": sample, "seed": seed}
    found = tutorium.cluster_acts(
        rooms, out, save=save, model=model, name=name, overwrite=overwrite, config=config, **given
    )
    if json:
        return print_json(found)
    table = Table("cluster", "messages", "medoid, then examples", show_lines=True)
    for cluster in found.clusters:
        texts = "\n  ".join(one_line(text) for text in (cluster.medoid, *cluster.examples))
        table.add_row(cluster.label, str(cluster.messages), texts)
    stdout.print(table)


@acts.command("evaluate")
def evaluate_acts(
    rooms: RoomFiles,
    label: Reference,
    method: Annotated[
        list[str] | None, typer.Option(help="A method to score. Repeat it; all by default.")
    ] = None,
    role: ActRole = None,
    clusters: Clusters = None,
    sample: Sample = None,
    folds: Folds = FOLDS,
    seed: ActSeed = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Score each method's clusters against a corpus's labels, with whole rooms held out."""
    given = {"role": role, "clusters": clusters, "sample": sample, "seed": seed}
    scores = tutorium.evaluate_acts(rooms, label, methods=method, folds=folds, config=config, **given)
    print_json(scores) if json else _print_methods(scores, "clusters")


@strategy.command("fit")
def fit_strategy(
    rooms: RoomFiles,
    label: MoveLabel,
    out: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    diagram: Annotated[Path | None, typer.Option(help="Draw its states here, as SVG.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="markov, hmm, hhmm or hybrid. By default hmm, or hhmm with --subtask.")
    ] = None,
    subtask: Subtask = None,
    events: Events = None,
    role: Mover = None,
    states: States = None,
    join: Join = None,
    seed: StrategySeed = None,
    config: Config = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Fit a model of the dialogue, and show its states."""
    from tutorium.discourse.strategy.diagram import describe_states

    given = {"subtask": subtask, "events": events, "role": role, "states": states, "join": join, "seed": seed}
    model = tutorium.fit_strategy(
        rooms, label, out, kind=kind, diagram=diagram, overwrite=overwrite, config=config, **given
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
def evaluate_strategy(
    rooms: RoomFiles,
    label: MoveLabel,
    subtask: Subtask = None,
    events: Events = None,
    role: Mover = None,
    states: States = None,
    join: Join = None,
    folds: Folds = FOLDS,
    split: Annotated[
        str | None, typer.Option(help="Instead of folds, test where this label is 'test'.")
    ] = None,
    seed: StrategySeed = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Score each model's prediction of the next move, with whole rooms held out."""
    given = {"subtask": subtask, "events": events, "role": role, "states": states, "join": join, "seed": seed}
    scores = tutorium.evaluate_strategy(rooms, label, folds=folds, split=split, config=config, **given)
    print_json(scores) if json else _print_methods(scores, "states")


def _print_moves(scores: dict[str, dict[str, Any]]) -> None:
    for role, figures in scores.items():
        table = Table(f"{role}, {figures['utterances']} utterances", "%")
        for move, f1 in figures["f1"].items():
            table.add_row(f"F1 of {move}", f"{f1:.1f}")
        table.add_section()
        for key, title in (
            ("macro_f1", "macro-F1"),
            ("accuracy", "accuracy"),
            ("majority_accuracy", "majority"),
        ):
            table.add_row(title, f"{figures[key]:.1f}")
        stdout.print(table)


def _print_methods(scores: dict[str, dict[str, Any]], size: str) -> None:
    table = Table("method", "accuracy %", "× majority", "macro-F1 %", size)
    for method, figures in scores.items():
        times = f"{figures['times_majority']:.2f}" if figures["times_majority"] else ""
        sizes = ", ".join(map(str, figures.get(size, ())))
        table.add_row(method, f"{figures['accuracy']:.1f}", times, f"{figures['macro_f1']:.1f}", sizes)
    stdout.print(table)


def _chances(chances: dict[str, float]) -> str:
    return "\n".join(f"{chance:4.0%} {one_line(name)}" for name, chance in chances.items())
