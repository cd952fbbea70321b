"""The error that a user can act on, and the wording that all such errors share."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class TutoriumError(Exception):
    """Says what was wrong, where, and what to do. The command line prints it without a traceback."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    names = sorted(known)
    nearest = get_close_matches(typed, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found, as `field.path: cause`."""
    fault = error.errors()[0]
    path = ".".join(map(str, fault["loc"]))
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{path}: {cause}" if path else cause
