"""A model on vLLM. It is sent token ids, so it reads exactly what training wrote."""

import math
import re
from dataclasses import replace
from functools import partial
from random import Random

from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource
from tutorium.models.model import Chat, Choice, GenerationError, Menu, Sampling, Stream, Text, onward, pick
from tutorium.models.server.chain import Chain, plan
from tutorium.models.server.endpoint import BadReply, Json, Refusal
from tutorium.models.server.replicas import Replicas
from tutorium.models.tokens import ChatTokenizer

MASKED = -9999.0  # how vLLM writes the log of zero

# What a request omits, vLLM takes from the model's generation_config.json. The seed alone stays out: on a CPU
# it crashes the server, and nothing that a server reports tells which kind it is.
NEUTRAL = {"top_k": 0, "min_p": 0, "repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


class VllmModel:
    def __init__(
        self, source: ModelSource, served: str, context: int, tokenizer: ChatTokenizer, replicas: Replicas
    ) -> None:
        self.source, self.name, self.served, self.context = source, source.name, served, context
        self.tokens, self.replicas = tokenizer, replicas
        self._takes_grammar = True

    def count(self, text: str) -> int:
        return self.tokens.count(text)

    async def choose(self, chat: Chat, menu: Menu, sampling: Sampling, stream: Stream) -> list[Choice]:
        random = Random(sampling.seed)
        choices: list[Choice] = []
        while menu:
            chain = plan(self.tokens, chat.answer, menu)
            request = self._request(chat, Sampling(sampling.temperature, max_tokens=chain.length))
            body = partial(self._constrained, request, chain)
            read = partial(self._follow, chat.answer, menu, sampling.temperature, random)
            for choice in await self.replicas.ask("completions", body, read, stream, self._drop_grammar):
                choices.append(choice)
                chat, menu = chat.then(f" {choice.option}"), menu[choice.option]
        return choices

    async def write(self, chat: Chat, sampling: Sampling, stream: Stream) -> Text:
        request = self._request(chat, sampling) | {"stop": ["\n"]}
        read = partial(_line, sampling)
        return await self.replicas.ask("completions", lambda attempt: request, read, stream)

    def release(self, stream: Stream) -> None:
        self.replicas.release(stream)

    async def close(self) -> None:
        await self.replicas.close()

    def _request(self, chat: Chat, sampling: Sampling) -> Json:
        prompt = self.tokens.prompt(chat)
        most = min(sampling.max_tokens, self.context - len(prompt))
        if most < 1:
            raise GenerationError(f"A prompt of {len(prompt)} tokens fills the context of {self.context}.")
        return NEUTRAL | {
            "model": self.served,
            "prompt": prompt,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "max_tokens": most,
            "min_tokens": min(sampling.min_tokens, most),
        }

    def _constrained(self, request: Json, chain: Chain, attempt: int) -> Json:
        request = request | {
            "allowed_token_ids": sorted(chain.allowed),
            "logprob_token_ids": sorted(chain.scored),
            "logprobs": 0,
            "return_tokens_as_token_ids": True,
        }
        if self._takes_grammar and chain.length > 1:
            request["structured_outputs"] = {"grammar": chain.grammar}
            # After a short path, the grammar admits nothing but the end of the turn.
            request["allowed_token_ids"].append(self.tokens.tokenizer.eos_token_id)
        return request

    def _drop_grammar(self, sent: Json, refusal: Refusal) -> bool:
        """Only xgrammar, the default, knows token ids. Without it a chain may take a request a step."""
        if "structured_outputs" in sent and re.search("grammar|structured", str(refusal), re.IGNORECASE):
            self._takes_grammar = False
            return True
        return False

    def _follow(
        self, answer: str, menu: Menu, temperature: float, random: Random, reply: Json
    ) -> list[Choice]:
        """The steps that the reply settles: up to and including the first where it parts from `pick`."""
        logprobs = reply["choices"][0]["logprobs"]
        written = [int(token.removeprefix("token_id:")) for token in logprobs["tokens"]]
        choices: list[Choice] = []
        at = 0
        while menu and at < len(written):
            tokens = self.tokens.options(answer, menu)
            logits = _logits(logprobs["top_logprobs"][at], tokens)
            if logits is None:
                break
            choice = pick(menu, logits, temperature, random)
            taken = next((option for option in onward(menu) if tokens[option][0] == written[at]), None)
            # The server's own draw is as good as ours, and so is its way of breaking a tie.
            if taken is not None and (temperature or logits[taken] == logits[choice.option]):
                choice = replace(choice, option=taken)
            choices.append(choice)
            ids = tokens[choice.option]
            if written[at : at + len(ids)] != ids:
                break
            answer, menu, at = f"{answer} {choice.option}", menu[choice.option], at + len(ids)
        if not choices:
            raise BadReply("the reply doesn't score the legal options; vLLM 0.32 or later does")
        return choices


def _logits(scores: dict[str, float], tokens: dict[str, list[int]]) -> dict[str, float] | None:
    logits = {option: scores.get(f"token_id:{ids[0]}", math.nan) for option, ids in tokens.items()}
    if not all(map(math.isfinite, logits.values())):
        return None
    if min(logits.values()) <= MASKED:
        raise TutoriumError("vLLM hides the probability of some options. Start it without --logprobs-mode.")
    return logits


def _line(sampling: Sampling, reply: Json) -> Text:
    choice = reply["choices"][0]
    text, reason = choice["text"], choice["finish_reason"]
    if reason not in ("stop", "length"):
        raise BadReply(f"the reply broke off with finish_reason {reason!r}")
    if not text.strip() and not reply["usage"]["completion_tokens"]:
        raise BadReply("the reply is empty")
    # Before min_tokens, vLLM overlooks a line break but does not prevent it.
    if re.match(r"\s*\n\w+:", text):  # it left this line empty, and went on to the next one's label
        return Text("", "end")
    line, ended, _ = (text.replace("\n", " ") if sampling.min_tokens else text).partition("\n")
    return Text(line.strip(), "end" if ended or reason == "stop" else "length")
