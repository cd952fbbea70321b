"""Log-probabilities from logits, a few rows at a time. All rows at once, in fp32, would be a pass's largest tensor."""

from typing import Any

import torch
from torch import Tensor

CPU_CHUNK, GPU_CHUNK = 2**18, 2**26  # logits: what fits a core's cache, or few enough kernel launches


def _chunks(logits: Tensor) -> list[slice]:
    rows = max(1, (CPU_CHUNK if logits.is_cpu else GPU_CHUNK) // logits.shape[1])
    return [slice(first, first + rows) for first in range(0, len(logits), rows)]


class LogProbs(torch.autograd.Function):
    """`logits.float().log_softmax(-1)[rows, targets]`, where no pair of a row and a target comes twice."""

    @staticmethod
    def forward(context: Any, logits: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        firsts = [
            logits[chunk].log_softmax(-1, dtype=torch.float32)[:, 0].clone() for chunk in _chunks(logits)
        ]
        normalizers = logits[:, 0] - torch.cat(firsts)  # torch's logsumexp takes several passes for the same
        log_probs = logits[rows, targets] - normalizers[rows]
        context.save_for_backward(logits, rows, targets, log_probs)
        return log_probs

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        logits, rows, targets, log_probs = context.saved_tensors
        of_row, gradient = outer.new_zeros(len(logits)).index_add(0, rows, outer), torch.empty_like(logits)
        for chunk in _chunks(logits):
            gradient[chunk] = logits[chunk].softmax(-1, dtype=torch.float32).mul_(-of_row[chunk, None])
        # In fp32 up to here, as the two terms nearly cancel for a target that is nearly certain.
        gradient[rows, targets] = (outer - of_row[rows] * log_probs.exp()).to(logits.dtype)
        return gradient, None, None


@torch.no_grad()
def spread(logits: Tensor) -> dict[str, Tensor]:
    """What TRL's DPO asks about each row's whole distribution, under its names."""
    figures = []
    for chunk in _chunks(logits):
        log_probs = logits[chunk].log_softmax(-1, dtype=torch.float32)
        shares = logits[chunk].softmax(-1, dtype=torch.float32)
        entropy, norm = -torch.linalg.vecdot(shares, log_probs), torch.linalg.vector_norm(shares, dim=-1)
        figures.append(torch.stack([entropy, 2 * norm.log()]))
    entropy, log_sum_sq_probs = torch.cat(figures, dim=1)
    return {"entropy": entropy, "log_sum_sq_probs": log_sum_sq_probs, "mean_logits": logits.mean(-1).float()}
