"""A flag for each field of a settings class, so that a name, a default and its help are stated once."""

import inspect
import tomllib
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from tutorium.errors import TutoriumError
from tutorium.models.loading import ModelSettings

Command = TypeVar("Command", bound=Callable[..., None])


def with_flags(settings: type[BaseModel], *, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Declare the flags that a command takes through its `**options`. One that isn't given is None."""

    def declare(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        fields = {name: field for name, field in settings.model_fields.items() if name not in without}
        # The command's own settings come before those that it inherits.
        order = [
            name for owner in settings.__mro__ for name in inspect.get_annotations(owner) if name in fields
        ]
        flags = [_flag(name, fields[name]) for name in dict.fromkeys(order)]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return declare


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = field.annotation
    default = field.default
    options: dict[str, Any] = {"help": field.description, "rich_help_panel": None}
    if name in ModelSettings.model_fields and name != "dtype":
        options["rich_help_panel"] = "Models"
    if get_origin(kind) is tuple:
        kind, default = list[str], ", ".join(default)
    elif get_origin(kind) is dict or (inspect.isclass(kind) and issubclass(kind, BaseModel)):
        kind, default = list[str], " ".join(f"{key}={value}" for key, value in dict(default).items())
        options |= {"metavar": "NAME=VALUE", "callback": _table}
    elif type(None) in get_args(kind):
        kind = get_args(kind)[0]
    spelling = name.replace("_", "-")
    if kind is bool and default is not False:  # on by default, or else neither on nor off
        spelling += f"/--{'no-' if default else 'un'}{spelling}"
    shown = str(default) if default not in (None, "") and not isinstance(default, bool) else False
    option = typer.Option(f"--{spelling}", show_default=shown, **options)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def _table(entries: list[str] | None) -> Any:
    """["r=8", "bias=all"] as [("r", 8), ("bias", "all")]: a value is read as TOML, or else is text."""
    table = []
    for entry in entries or []:
        name, equals, value = entry.partition("=")
        if not equals:
            raise TutoriumError(f"'{entry}' has no value. Write NAME=VALUE.")
        table.append((name, _value(value)))
    return table or None


def _value(typed: str) -> Any:
    try:
        return tomllib.loads(f"value = {typed.lower() if typed in ('True', 'False') else typed}")["value"]
    except tomllib.TOMLDecodeError:
        return typed
