"""The `tutorium` command. It imports only the module of the command that is run."""

import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from tutorium.errors import TutoriumError, suggest

# Each module of `cli` has an `app` that holds these commands.
COMMANDS = {
    "simulate": "simulate",
    "import": "imports",
    "annotate": "simulate",
    "split": "corpus",
    "filter": "corpus",
    "stats": "corpus",
    "export": "export",
    "train": "train",
    "serve": "serve",
    "evaluate": "evaluate",
    "replay": "replay",
    "compare": "compare",
    "pairs": "compare",
    "chat": "chat",
    "view": "web",
    "report": "web",
    "agreement": "web",
    "moves": "moves",
    "acts": "acts",
    "strategy": "strategy",
    "reply": "reply",
    "run": "run",
    "init": "run",
}


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        return get_group(import_module(f"tutorium.cli.{COMMANDS[cmd_name]}").app).commands[cmd_name]

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-"):
            ctx.fail(f"There is no command '{args[0]}'. {suggest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("tutorium"))
        raise typer.Exit


@app.callback()
def tutorium(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Simulate tutored group discussions, and tune a small tutor on them."""


def main() -> None:
    try:
        app(prog_name="tutorium")
    except (TutoriumError, OSError) as error:
        sys.exit(f"Error: {error}")
