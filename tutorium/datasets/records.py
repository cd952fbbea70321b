"""The one reader of users' JSON: JSON Lines, an array, or objects spread over several lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tutorium.errors import TutoriumError
from tutorium.files import StrPath

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:#|//|```)[^\r\n]*)*")  # comments and a Markdown fence too
_SURROGATE = re.compile(r"\\ud[89a-f]", re.I)
_OPENING = re.compile(r'(\[\s*)*\{\s*["\'“}]|\s*\[\s*\]\s*$')


def is_json(text: str) -> bool:
    """Told from more than a bracket, with which a transcript's first time stamp may start."""
    return bool(_OPENING.match(text, _after_gap(text, 0)))


def read_records(text: str, path: StrPath) -> Iterator[tuple[str, Any]]:
    """Each value, after the words that place it in a message. A file that is one array gives its items."""
    decoder = json.JSONDecoder(strict=False)
    first = at = _after_gap(text, 0)
    line, start = 1, 0
    while at < len(text):
        line, start = line + text.count("\n", start, at), at
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise TutoriumError(
                f"{path}, line {line}: not valid JSON ({error.msg.removesuffix(' at')} at line "
                f"{error.lineno}, column {error.colno}). Check its double quotes, commas and brackets."
            ) from None
        except RecursionError:
            raise TutoriumError(f"{path}, line {line}: the JSON is nested too deeply. Flatten it.") from None
        if _SURROGATE.search(text, at, end):  # half of an emoji that was cut in two can't be stored
            halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            value = json.loads(halves.decode("utf-16", "replace"))
        at = _after_gap(text, end)
        if start == first and at == len(text) and isinstance(value, list):
            yield from ((f"{path}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
