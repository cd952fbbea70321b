"""Arguments and output that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json
from rich.console import Console

stdout = Console(markup=False, highlight=False, emoji=False)

RoomFile = Annotated[str, typer.Argument(metavar="ROOMS", help="A room file, starter:train or starter:test.")]
RoomFiles = Annotated[
    list[str], typer.Argument(metavar="ROOMS...", help="Room files, starter:train or starter:test.")
]
RoomsOut = Annotated[Path, typer.Option("--out", help="The room file to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is at --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags win over it.")]
CodebookFile = Annotated[Path | None, typer.Option(help="The codebook of the rooms, if it is your own.")]
Servers = Annotated[
    list[str] | None,
    typer.Option("--server", help="The URL of a vLLM or OpenAI-compatible server. Repeat for replicas."),
]


def print_json(data: Any) -> None:
    print(to_json(data, indent=2, inf_nan_mode="null", ensure_ascii=True).decode())
