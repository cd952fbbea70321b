"""A model in this process: transformers on CUDA, MPS or the CPU."""

from collections.abc import Callable
from functools import cached_property
from random import Random
from typing import Any

import torch

from tutorium.models.attention import TREE_ATTENTION, takes_tree
from tutorium.models.engine import Engine, Scheduler
from tutorium.models.model import Chat, Choice, GenerationError, Menu, Sampling, Stream, Text, pick
from tutorium.models.plain import PlainEngine
from tutorium.models.sampling import Echoes, sample
from tutorium.models.tokens import ChatTokenizer


class EmbeddedModel:
    """The weights load at the first request, so a run that is refused, finished or sent elsewhere needs none."""

    def __init__(
        self,
        name: str,
        tokens: ChatTokenizer,
        load: Callable[[], Any],
        cache_bytes: int,
        scheduler: Scheduler,
    ) -> None:
        self.name, self.tokens, self.context = name, tokens, tokens.context
        self._load, self._cache_bytes, self._scheduler = load, cache_bytes, scheduler
        vocabulary = tokens.tokenizer.backend_tokenizer
        pieces = vocabulary.decode_batch([[token] for token in range(vocabulary.get_vocab_size())])
        special = [token for token, added in vocabulary.get_added_tokens_decoder().items() if added.special]
        self._enders = {*special, *(token for token, piece in enumerate(pieces) if "\n" in piece)}
        self._figures = {token for token, piece in enumerate(pieces) if piece.strip().isdigit()}
        self._ender_ids = torch.tensor(sorted(self._enders))

    @cached_property
    def engine(self) -> Engine | PlainEngine:
        network = self._load()
        if not takes_tree(network.config):
            return PlainEngine(network)
        network.set_attn_implementation(TREE_ATTENTION)
        return Engine(network, self._cache_bytes, self._scheduler)

    def count(self, text: str) -> int:
        return self.tokens.count(text)

    async def choose(self, chat: Chat, menu: Menu, sampling: Sampling, stream: Stream) -> list[Choice]:
        ids, answer, random = self._prompt(chat), chat.answer, Random(sampling.seed)
        choices = []
        async with self.engine.reader(stream, ids) as reader:
            while menu:
                options = self.tokens.options(answer, menu)
                logits = (await reader.read(ids))[[added[0] for added in options.values()]]
                choice = pick(
                    menu, dict(zip(options, logits.tolist(), strict=True)), sampling.temperature, random
                )
                choices.append(choice)
                menu, ids, answer = menu[choice.option], options[choice.option], f"{answer} {choice.option}"
        stream.usage.written += len(choices)
        return choices

    async def write(self, chat: Chat, sampling: Sampling, stream: Stream) -> Text:
        ids, random = self._prompt(chat), Random(sampling.seed)
        limit = min(sampling.max_tokens, self.context - len(ids))
        written: list[int] = []
        echoes = Echoes(map(self.tokens.line, sampling.avoid), self._figures)
        async with self.engine.reader(stream, ids) as reader:
            while len(written) < limit and not (written and written[-1] in self._enders):
                logits = await (reader.write(written[-1]) if written else reader.read(ids))
                if len(written) < sampling.min_tokens:
                    logits = logits.index_fill(0, self._ender_ids, -torch.inf)
                written.append(sample(echoes.damped(logits), sampling, random))
                echoes.wrote(written[-1])
        stream.usage.written += len(written)
        line = self.tokens.decode(written).partition("\n")[0]
        return Text(line.strip(), "end" if written[-1] in self._enders else "length")

    def release(self, stream: Stream) -> None:
        if "engine" in vars(self):
            self.engine.release(stream)

    async def close(self) -> None:
        if "engine" in vars(self):
            self.engine.close()

    def _prompt(self, chat: Chat) -> list[int]:
        ids = self.tokens.prompt(chat)
        if len(ids) >= self.context:
            raise GenerationError(f"the prompt takes {len(ids)} tokens, and {self.name} reads {self.context}")
        return ids
