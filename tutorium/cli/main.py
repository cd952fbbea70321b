"""The `tutorium` command. It imports only the module of the command that is run."""

import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from tutorium.errors import TutoriumError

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


app = typer.Typer(cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def tutorium() -> None:
    """Simulate tutored group discussions, and tune a small tutor on them."""


def main() -> None:
    try:
        app(prog_name="tutorium")
    except (TutoriumError, OSError) as error:
        sys.exit(f"Error: {error}")
