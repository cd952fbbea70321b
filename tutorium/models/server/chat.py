"""A model on any other OpenAI-compatible server. It takes chat messages, and can't continue an answer."""

import re
from collections.abc import Callable
from functools import partial
from random import Random
from typing import TypeVar

from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource
from tutorium.models.model import Chat, Choice, Menu, Sampling, Stream, Text, estimate_tokens
from tutorium.models.server.endpoint import BadReply, Json, Refusal
from tutorium.models.server.instructions import ask_choice, ask_line, choice_format, read_choice, read_line
from tutorium.models.server.replicas import Replicas

T = TypeVar("T")

CHOICE_TOKENS = 32
THINKING_TOKENS = 4096  # added for a model that is seen to think before it answers
SMALLEST_CONTEXT = 128  # a lower count of prompt tokens is a server's placeholder, not a truncation
EXTRAS = {"logprobs", "top_logprobs", "response_format", "seed"}

# The fields to do without, by what a refusal says. The first that fits the request is taken.
REFUSALS = {
    "logprob": {"logprobs", "top_logprobs"},
    "response.format|json.schema|structured": {"response_format"},
    "max_completion_tokens": {"max_tokens"},
    "temperature": {"temperature"},
    "top.p": {"top_p"},
    "seed": {"seed"},
}
TOO_LONG = re.compile(r"context.(length|window|size)|too (long|large)", re.IGNORECASE)


class ChatModel:
    def __init__(
        self, source: ModelSource, served: str, context: int, replicas: Replicas, seeded: bool = True
    ) -> None:
        self.source, self.name, self.served, self.context = source, source.name, served, context
        self.replicas = replicas
        self._refused: set[str] = set() if seeded else {"seed"}
        self._thinking = 0

    def count(self, text: str) -> int:
        return estimate_tokens(text)

    async def choose(self, chat: Chat, menu: Menu, sampling: Sampling, stream: Stream) -> list[Choice]:
        random = Random(sampling.seed)
        choices: list[Choice] = []
        while menu:
            step = Sampling(sampling.temperature, seed=random.getrandbits(31), max_tokens=CHOICE_TOKENS)
            fields = {"response_format": choice_format(menu), "logprobs": True, "top_logprobs": 20}
            read = partial(read_choice, menu, sampling.temperature, random)
            choices.append(choice := await self._ask(ask_choice(chat, menu), step, fields, read, stream))
            chat, menu = chat.then(f" {choice.option}"), menu[choice.option]
        return choices

    async def write(self, chat: Chat, sampling: Sampling, stream: Stream) -> Text:
        # No stop string is sent: it would cut a model's thinking, or an echo of the answer so far.
        return await self._ask(ask_line(chat), sampling, {}, partial(read_line, chat.answer), stream)

    def release(self, stream: Stream) -> None:
        self.replicas.release(stream)

    async def close(self) -> None:
        await self.replicas.close()

    async def _ask(
        self, chat: Chat, sampling: Sampling, fields: Json, read: Callable[[Json], T], stream: Stream
    ) -> T:
        suspects: set[str] = set()  # left out on trial, after a refusal that named no field
        thinking = 0

        def body(attempt: int) -> Json:
            nonlocal thinking
            thinking = self._thinking
            limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
            request = fields | {
                "model": self.served,
                "messages": chat.messages(),
                "temperature": sampling.temperature,
                "top_p": sampling.top_p,
                "seed": (sampling.seed + attempt) % 2**31,
                limit: sampling.max_tokens + thinking,
            }
            return {name: value for name, value in request.items() if name not in self._refused | suspects}

        def adapt(sent: Json, refusal: Refusal) -> bool:
            if refusal.status not in (400, 403, 422) or TOO_LONG.search(str(refusal)):
                return False
            for words, names in REFUSALS.items():
                if names & sent.keys() and re.search(words, str(refusal), re.IGNORECASE):
                    self._refused |= names
                    return True
            suspects.update(EXTRAS & sent.keys())
            return bool(EXTRAS & sent.keys())

        def checked(reply: Json) -> T:
            self._check_whole(chat, reply)
            choice = reply["choices"][0]
            if choice["finish_reason"] == "length" and not thinking and _thinks(reply):
                self._thinking = THINKING_TOKENS
                raise BadReply("the model spent its tokens on thinking")
            return read(choice)

        result = await self.replicas.ask("chat/completions", body, checked, stream, adapt)
        self._refused |= suspects
        return result

    def _check_whole(self, chat: Chat, reply: Json) -> None:
        """Ollama cuts a long prompt without a word. Its count shows it, since a word is at least a token."""
        read = (reply.get("usage") or {}).get("prompt_tokens") or 0
        words = len(chat.system.split()) + len(chat.user.split())
        if SMALLEST_CONTEXT <= read < words:
            raise TutoriumError(
                f"The server read only {read} tokens of a prompt of {words} words. Give {self.served} a "
                f"context of {self.context} tokens; in Ollama, set OLLAMA_CONTEXT_LENGTH."
            )


def _thinks(reply: Json) -> bool:
    message = reply["choices"][0]["message"]
    details = (reply.get("usage") or {}).get("completion_tokens_details") or {}
    aloud = message.get("reasoning") or message.get("reasoning_content")
    return bool(aloud or details.get("reasoning_tokens") or "<think>" in (message.get("content") or ""))
