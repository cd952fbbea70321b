"""Users' text stays text: inside a prompt it can't become a control token or another speaker's turn."""

import re
from functools import lru_cache

from tutorium.room import TUTOR

# How chat templates spell control tokens: <|im_end|>, </s>, <start_of_turn>, [INST] and the like.
_CONTROL = re.compile(r"<(?=[|｜]|/?[^\W\d][\w.▁-]*[|｜]?>)|\[(?=/?[A-Zg][A-Z_]{2,}\])")
_LOOKALIKE = {"<": "‹", "[": "⁅"}


@lru_cache(2**14)
def defuse(text: str) -> str:
    """The text on one line, with a lookalike for the bracket that opens any control token."""
    return _CONTROL.sub(lambda bracket: _LOOKALIKE[bracket[0]], " ".join(text.split()))


def student_name(name: str) -> str:
    """A name that can't pass for the tutor's, or for a name and the start of a message."""
    name = defuse(name).replace(":", ";")
    return f"{name} (student)" if name.casefold() == TUTOR.casefold() else name
