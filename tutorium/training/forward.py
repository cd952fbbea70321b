"""A forward pass that takes TRL's padded rows and gives TRL's per-token figures, by way of one prefix tree.

TRL computes every loss from those figures, so all of its loss types work on packs unchanged.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from trl.trainer.utils import FusedCausalLMOutput

from tutorium.models.attention import Blocks
from tutorium.models.tree import PrefixTree
from tutorium.training.log_probs import LogProbs, spread

IGNORED = -100


@contextmanager
def rows_as_tree(network: Any, detailed: bool) -> Iterator[None]:
    """Enter after making the trainer, which installs the forward pass that this one stands in for.

    `detailed` adds the figures that DPO uses beside log-probabilities, each a pass over the vocabulary.
    """
    stock = network.forward

    def forward(input_ids: Tensor, fused_lm_head: bool = False, **inputs: Any) -> Any:
        if not fused_lm_head:
            return stock(input_ids=input_ids, **inputs)
        rows = input_ids, inputs["attention_mask"], inputs["labels"]
        return _tree_pass(stock, network, *rows, detailed and not _is_reference(network))

    network.forward = forward
    try:
        yield
    finally:
        network.forward = stock


def _is_reference(network: Any) -> bool:
    return network.training and not torch.is_grad_enabled()


def _tree_pass(
    stock: Any, network: Any, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, detailed: bool
) -> FusedCausalLMOutput:
    device, tree = input_ids.device, PrefixTree()
    trained = labels[:, 1:] != IGNORED  # [rows, length - 1]
    targets = labels[:, 1:][trained]
    predictors: list[int] = []
    for row, length, wanted in zip(
        input_ids.tolist(), attention_mask.sum(1).tolist(), trained.cpu(), strict=True
    ):
        path = tree.add(row[: length - 1])  # a row's last token predicts nothing
        predictors += [path[at] for at in wanted.nonzero().flatten().tolist()]
    # Where rows part, one node predicts several targets. Its logits are computed once.
    nodes, node_of_target = torch.tensor(predictors, device=device).unique(return_inverse=True)
    logits = stock(
        input_ids=torch.tensor([tree.tokens], device=device),
        position_ids=torch.tensor([tree.depths], device=device),
        logits_to_keep=nodes,
        use_cache=False,
        attention=Blocks(tree, 0, len(tree), network),
    ).logits[0]
    asked, place = torch.stack([node_of_target, targets]).unique(dim=1, return_inverse=True)

    def in_rows(per_target: Tensor) -> Tensor:
        return per_target.new_zeros(trained.shape).masked_scatter(trained, per_target)

    figures = {"log_probs": LogProbs.apply(logits, *asked)[place]}
    if detailed:
        figures |= {name: figure[node_of_target] for name, figure in spread(logits).items()}
        figures["is_top1"] = logits[node_of_target, targets] == logits.detach().amax(-1)[node_of_target]
    return FusedCausalLMOutput(
        label_mask=trained, **{name: in_rows(figure) for name, figure in figures.items()}
    )
