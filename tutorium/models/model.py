"""What agents may ask of a language model. Agents know no back end, and back ends know no tutoring."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Literal, Protocol

# A chain of choices: each option, with the menu that follows it. An empty menu ends the chain.
Menu = Mapping[str, "Menu"]

TIMEOUT = 600.0  # seconds for one attempt, which may wait in a server's queue behind many others
RETRIES = 10  # if one attempt in five fails, one request in 50 million does


class GenerationError(Exception):
    """One request came to nothing after its retries. The run goes on; a TutoriumError would stop it."""


@dataclass
class Usage:
    read: int = 0  # prompt tokens that had to be computed
    cached: int = 0  # prompt tokens that came from a cache
    written: int = 0


@dataclass(eq=False)
class Stream:
    """Requests that share a growing prefix. A back end keeps them by one cache, and tallies their tokens."""

    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Chat:
    system: str
    user: str
    answer: str = ""  # the assistant's answer, or as much of it as is settled

    def messages(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]

    def completion(self) -> list[dict[str, str]]:
        return [{"role": "assistant", "content": self.answer}]

    def then(self, text: str) -> "Chat":
        return Chat(self.system, self.user, self.answer + text)


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    max_tokens: int = 160
    min_tokens: int = 0  # neither the end of the turn nor of the line comes sooner
    avoid: tuple[str, ...] = ()  # lines not to copy. A hint, which only the embedded model can take.


@dataclass(frozen=True)
class Choice:
    option: str
    probabilities: dict[str, float] | None  # over the step's options; None if the server gives none


@dataclass(frozen=True)
class Text:
    text: str
    stopped: Literal["end", "length"]


class Model(Protocol):
    name: str
    context: int  # tokens of prompt and answer together

    def count(self, text: str) -> int:
        """How many tokens the text takes, or a safe estimate."""

    async def choose(self, chat: Chat, menu: Menu, sampling: Sampling, stream: Stream) -> list[Choice]:
        """Walk the menu as `pick` does, adding a space and the chosen option to the answer at each step."""

    async def write(self, chat: Chat, sampling: Sampling, stream: Stream) -> Text:
        """Continue the answer to the end of its line."""

    def release(self, stream: Stream) -> None:
        """No more will be asked in this stream."""

    async def close(self) -> None: ...


def estimate_tokens(text: str) -> int:
    """English takes about four bytes a token, and few languages under three."""
    return math.ceil(len(text.encode()) / 3)


def onward(menu: Menu) -> list[str]:
    """The options that `pick` may take."""
    return [option for option in menu if menu[option]] or list(menu)


def pick(menu: Menu, logits: Mapping[str, float], temperature: float, random: Random) -> Choice:
    """One step of a chain, from the logits or log-probabilities of its options.

    Where only some options lead on, it is one of those, even if an option that ends the chain is likelier:
    the caller has the probabilities to see that, and also learns what would follow.
    """
    options = onward(menu)
    option = max(options, key=logits.__getitem__)
    if temperature:
        weights = [math.exp((logits[other] - logits[option]) / temperature) for other in options]
        [option] = random.choices(options, weights)
    top = max(logits[other] for other in menu)
    odds = {other: math.exp(logits[other] - top) for other in menu}
    total = sum(odds.values())
    return Choice(option, {other: share / total for other, share in odds.items()})
