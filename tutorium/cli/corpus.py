"""`split`, `filter` and `stats`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.cli.common import CodebookFile, Json, Overwrite, RoomFiles, RoomsOut, print_json, stdout
from tutorium.cli.options import with_flags
from tutorium.datasets.conditions import Conditions
from tutorium.progress import note

app = typer.Typer()


@app.command()
def split(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The folder for train.jsonl, validation.jsonl and test.jsonl.")],
    validation: Annotated[float, typer.Option(help="The share of rooms for validation.")] = 0.1,
    test: Annotated[float, typer.Option(help="The share of rooms for testing.")] = 0.1,
    seed: Annotated[int, typer.Option(help="The same seed and rooms give the same split.")] = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Split rooms into training, validation and test files, keeping related rooms together."""
    result = tutorium.split(rooms, out, validation=validation, test=test, seed=seed, overwrite=overwrite)
    if json:
        return print_json(result)
    for part, path in result.files.items():
        sources = ", ".join(
            f"{counts[part]:,} {source}" for source, counts in result.sources.items() if counts[part]
        )
        size = f"{result.rooms[part]:,} room{'s' * (result.rooms[part] != 1)}"
        print(f"{path}: {size}" + (f" ({sources})" if sources and len(result.sources) > 1 else ""))
    if result.by_room:
        note(f"Split by room, for having a single task or none: {', '.join(result.by_room)}.")


@app.command("filter")
@with_flags(Conditions)
def filter_(
    rooms: RoomFiles,
    out: RoomsOut,
    overwrite: Overwrite = False,
    json: Json = False,
    **conditions: Any,
) -> None:
    """Keep rooms by ending, length, labels or source, and drop near-duplicates."""
    result = tutorium.filter_rooms(rooms, out, overwrite=overwrite, **conditions)
    if json:
        return print_json(result)
    print(f"{out}: {result}")


@app.command()
def stats(
    rooms: RoomFiles,
    each: Annotated[bool, typer.Option("--each", help="Count each file apart, side by side.")] = False,
    codebook: CodebookFile = None,
    json: Json = False,
) -> None:
    """Count rooms, stages and issues, and measure how believable the students are."""
    from tutorium.evaluation.stats_tables import stats_tables

    corpora = {name: [name] for name in rooms} if each else {"": rooms}
    found = {name: tutorium.stats(files, codebook=codebook) for name, files in corpora.items()}
    if json:
        return print_json(found if each else found[""])
    stdout.print(stats_tables(found))
