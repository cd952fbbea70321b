"""Loading a text encoder, and running it quickly on whatever hardware there is."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from tutorium.errors import TutoriumError
from tutorium.models.network import best_device, best_dtype

DEVICE = best_device()
PASS_TOKENS = 1536 if DEVICE.type == "cpu" else 8192  # a CPU is quickest while activations fit its cache


def load_encoder(name: str, dropout: float = 0.0) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list the pretraining head that we leave behind
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name)
        config.hidden_dropout_prob, config.attention_probs_dropout_prob = dropout, 0.0
        tokenizer = AutoTokenizer.from_pretrained(name)
        if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
            raise TutoriumError(f"{name} is not an encoder of BERT's kind. Try FacebookAI/roberta-base.")
        attention = "eager" if DEVICE.type == "cpu" else None  # SDPA's CPU kernel is the slower in bf16
        model = AutoModel.from_pretrained(
            name, config=config, dtype=torch.float32, attn_implementation=attention
        )
    except (OSError, ValueError) as error:
        raise TutoriumError(
            f"Can't load the encoder '{name}'. Give a folder, or a Hugging Face name that you have access "
            f"to. ({str(error).splitlines()[0]})"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
    return model.to(DEVICE), tokenizer


def token_limit(model: Any, tokenizer: Any) -> int:
    return min(tokenizer.model_max_length, model.config.max_position_embeddings - 2)  # RoBERTa reserves two


def half_precision() -> Any:
    """Matrix products in bf16 where the hardware has it. The weights stay in fp32."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=best_dtype(DEVICE) == torch.bfloat16)


def passes(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indices of rows, grouped by length so that little of a pass is padding."""
    group: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[at] > PASS_TOKENS:
            yield group
            group = []
        group.append(at)
    if group:
        yield group


def padded(rows: Sequence[list[int]], fill: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [fill] * (width - len(row)) for row in rows], device=DEVICE)
