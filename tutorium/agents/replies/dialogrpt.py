"""The ranker of Vasselli et al. (BEA 2023): five DialogRPT models (Gao et al., 2020) in one formula."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, GPT2ForSequenceClassification

from tutorium.agents.replies.candidates import Moment
from tutorium.errors import TutoriumError
from tutorium.models.network import best_device

HUB_PREFIX = "microsoft/DialogRPT"
PARTS = ("updown", "depth", "width", "human-vs-rand", "human-vs-machine")


class DialogRPT:
    def __init__(self, prefix: str = HUB_PREFIX) -> None:
        """The models are `PREFIX-updown` and so on, as hub names or as folders."""
        self.name = f"dialogrpt:{Path(prefix).name if Path(f'{prefix}-updown').is_dir() else prefix}"
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(f"{prefix}-{PARTS[0]}")
            self.networks = [
                GPT2ForSequenceClassification.from_pretrained(f"{prefix}-{part}").to(best_device()).eval()
                for part in PARTS
            ]
        except (OSError, ValueError) as error:
            raise TutoriumError(
                f"Can't load the five models {prefix}-{{{','.join(PARTS)}}}. Connect to the Hugging Face "
                f"Hub, or name copies of them with dialogrpt:PREFIX. ({str(error).splitlines()[0]})"
            ) from None

    def score(self, moment: Moment, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        limit = self.networks[0].config.n_positions
        turns = self._ids([message.text for message in moment.heard[-limit:]])
        context = [token for turn in turns for token in (*turn, self.tokenizer.eos_token_id)]
        rows = [(context + reply)[-limit:] for reply in self._ids(texts)]
        updown, depth, width, rand, machine = (_chances(network, rows) for network in self.networks)
        return ((updown + 0.48 * depth - 0.5 * width) * (0.5 * rand + 0.5 * machine)).tolist()

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return encoded["input_ids"]


@torch.no_grad()
def _chances(network: Any, rows: list[list[int]]) -> torch.Tensor:
    """Read at each row's own last token. The model would look for padding, which also parts the turns."""
    width = max(map(len, rows))
    ids = torch.tensor([row + [0] * (width - len(row)) for row in rows], device=network.device)
    states = network.transformer(ids, use_cache=False).last_hidden_state
    return network.score(states[range(len(rows)), [len(row) - 1 for row in rows]])[:, 0].float().sigmoid()
