"""Sentence embeddings: an encoder's states, averaged over an utterance."""

from collections.abc import Sequence

import numpy as np
import torch

from tutorium.discourse.encoders import half_precision, load_encoder, padded, passes, token_limit
from tutorium.progress import note


class Embeddings:
    def __init__(self, encoder: str) -> None:
        self.encoder, self.tokenizer = load_encoder(encoder)
        self.known: dict[str, np.ndarray] = {}  # cross-validation asks for each text in every fold

    def refer_to(self, references: Sequence[str]) -> None:
        """An embedding depends on no other utterance."""

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            self._embed(new)
        return np.stack([self.known[text] for text in texts])

    @torch.no_grad()
    def _embed(self, texts: list[str]) -> None:
        limit = token_limit(self.encoder, self.tokenizer)
        rows = self.tokenizer(texts, truncation=True, max_length=limit, split_special_tokens=True)[
            "input_ids"
        ]
        if long := sum(len(row) == limit for row in rows):
            note(f"Of {long} long messages, only the first {limit} tokens were embedded.")
        for group in passes([len(row) for row in rows]):
            ids = padded([rows[at] for at in group], self.tokenizer.pad_token_id)
            mask = padded([[1] * len(rows[at]) for at in group], 0)
            with half_precision():
                states = self.encoder(ids, attention_mask=mask).last_hidden_state.float()
            means = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            self.known.update(zip((texts[at] for at in group), means.cpu().numpy(), strict=True))
