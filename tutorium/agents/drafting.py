"""Writing a line until it passes its checks, a bounded number of times."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tutorium.agents.checks import CUT_OFF, EMPTY
from tutorium.models.model import Chat, Model, Sampling, Stream


@dataclass(frozen=True)
class Draft:
    text: str | None  # None if every attempt was rejected
    rejected: list[str]  # the fault of each that was


def only_empty(text: str) -> str | None:
    return None if text else EMPTY


async def draft(
    model: Model,
    chat: Chat,
    sampling: Sampling,
    stream: Stream,
    attempts: int,
    fault_of: Callable[[str], str | None] = only_empty,
) -> Draft:
    rejected: list[str] = []
    for _ in range(attempts):
        written = await model.write(chat, sampling, stream)
        text = _unquoted(written.text.strip())
        if not (fault := CUT_OFF if written.stopped == "length" else fault_of(text)):
            return Draft(text, rejected)
        rejected.append(fault)
        # The same settings would tend to repeat the fault, and greedy ones always would.
        hotter = max(sampling.temperature, min(sampling.temperature + 0.2, 1))
        sampling = replace(sampling, seed=sampling.seed + 1, temperature=hotter)
    return Draft(None, rejected)


def _unquoted(text: str) -> str:
    """Untuned models like to put a whole message in quotation marks."""
    return text[1:-1] if text.count('"') == 2 and text[0] == text[-1] == '"' else text
