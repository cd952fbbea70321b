"""Keeping fp32 at the two places where bf16 loses most: the residual stream, and the likeliest tokens' logits.

In bf16 throughout, about one verdict in thirty differs from that of fp32. The matrix products stay in bf16.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

LIKELIEST = 16


def keep_residuals_exact(network: Any) -> None:
    """For layers that norm their inputs as Llama's do. Whatever they add to an fp32 stream is added in fp32."""
    decoder, dtype = network.model, network.dtype
    for layer in decoder.layers:
        layer.input_layernorm = Norm(layer.input_layernorm)
        layer.post_attention_layernorm = Norm(layer.post_attention_layernorm)
    decoder.norm = Norm(decoder.norm, torch.float32)
    decoder.embed_tokens.register_forward_hook(lambda _, __, states: states.float())
    decoder.rotary_emb.register_forward_hook(lambda _, __, waves: [wave.to(dtype) for wave in waves])


class Norm(nn.Module):
    def __init__(self, norm: Any, dtype: torch.dtype | None = None) -> None:
        super().__init__()
        self.scale, self.epsilon = norm.weight.detach().float(), norm.variance_epsilon
        self.dtype = dtype or norm.weight.dtype

    def forward(self, states: Tensor) -> Tensor:
        return rms_norm(states, self.scale.shape, self.scale, self.epsilon).to(self.dtype)


class ExactHead(nn.Module):
    """bf16 rounds a logit of 20 to the nearest eighth, so the likeliest tokens' are computed again."""

    def __init__(self, head: nn.Linear) -> None:
        super().__init__()
        self.head, self.rows = head, head.weight.detach()

    def forward(self, states: Tensor) -> Tensor:
        logits = self.head(states.to(self.rows.dtype)).float()
        likeliest = logits.topk(LIKELIEST, sorted=False).indices
        exact = torch.linalg.vecdot(self.rows[likeliest].float(), states[..., None, :].float())
        return logits.scatter_(-1, likeliest, exact)
