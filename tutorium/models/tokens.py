"""Chats as token ids: the same ids in training, in the embedded model and on vLLM."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from tutorium.errors import TutoriumError
from tutorium.models.model import Chat

# Some templates hold the date, which would change the prompt daily. Qwen's would open a thinking block.
DATE = date(2024, 7, 26)
TEMPLATE_VALUES: dict[str, Any] = {"date_string": f"{DATE:%d %b %Y}", "enable_thinking": False}
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    parted = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(parted, min(len(one), len(other)))


class ChatTokenizer:
    def __init__(self, name: str) -> None:
        from transformers import AutoTokenizer

        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise TutoriumError(
                f"Can't load the model '{name}'. Give a folder, or a Hugging Face name that you have access "
                f"to. ({str(error).splitlines()[0]})"
            ) from None
        if not self.tokenizer.chat_template:
            raise TutoriumError(f"{name} has no chat template. Use its instruction-tuned version.")
        self._template = _TODAY.sub(
            lambda call: repr(DATE.strftime(call[2])), self.tokenizer.get_chat_template()
        )
        self.count = lru_cache(2**16)(self._count)
        self.line = lru_cache(2**14)(lambda text: self.encode(f" {text}"))  # as it follows a colon
        self._options = lru_cache(2**12)(self._option_ids)

    @cached_property
    def context(self) -> int:
        """How many tokens the model's weights can read."""
        from transformers import AutoConfig

        config = AutoConfig.from_pretrained(self.tokenizer.name_or_path).get_text_config()
        return getattr(config, "max_position_embeddings", self.tokenizer.model_max_length)

    def encode(self, text: str) -> list[int]:
        """Without special tokens of its own: the chat template has put in those that belong."""
        return self.tokenizer.backend_tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True)

    def prompt(self, chat: Chat) -> list[int]:
        """The chat up to where its answer stops, for a model to continue."""
        return self.encode(self._render(chat.messages(), add_generation_prompt=True) + chat.answer)

    def examples(self, chats: Sequence[Chat]) -> list[tuple[list[int], int]]:
        """Each whole chat with its end of turn, and where in those ids its answer starts."""
        texts = [self._render(chat.messages() + chat.completion()) for chat in chats]
        encodings = self.tokenizer.backend_tokenizer.encode_batch(texts, add_special_tokens=False)
        prompts = [self._render(chat.messages(), add_generation_prompt=True) for chat in chats]
        if not all(map(str.startswith, texts, prompts)):
            raise TutoriumError(
                f"The chat template of {self.tokenizer.name_or_path} opens an answer one way for training and "
                "another for generation. Train on another base."
            )
        return [
            (one.ids, one.char_to_token(len(prompt))) for one, prompt in zip(encodings, prompts, strict=True)
        ]

    def options(self, answer: str, options: Iterable[str]) -> dict[str, list[int]]:
        """The tokens that each option adds to the answer so far. The first tells it from the others."""
        return self._options(answer.rpartition("\n")[2], tuple(options))

    def _option_ids(self, answer: str, options: tuple[str, ...]) -> dict[str, list[int]]:
        before = self.encode(answer)
        added: dict[str, list[int]] = {}
        first: dict[int, str] = {}
        for option in options:
            ids = self.encode(f"{answer} {option}")
            if ids[: len(before)] != before:
                raise TutoriumError(f"The word '{option}' merges with '{answer}' in tokens. Change either.")
            added[option] = ids[len(before) :]
            if (rival := first.setdefault(added[option][0], option)) != option:
                raise TutoriumError(
                    f"The words '{rival}' and '{option}' start with the same token in "
                    f"{self.tokenizer.name_or_path}. Change one of them in the codebook."
                )
        return added

    def _count(self, text: str) -> int:
        return len(self.encode(text))

    def _render(self, messages: list[dict[str, str]], **flags: bool) -> str:
        return self.tokenizer.apply_chat_template(
            messages, chat_template=self._template, tokenize=False, **TEMPLATE_VALUES, **flags
        )
