"""Stand-ins for a network's layers that give the same outputs sooner, where no gradient is needed."""

from typing import Any

import torch
from torch import Tensor, nn

LIKE_LLAMA = {"llama", "mistral", "qwen2", "qwen3", "smollm3"}


def pack_weights(network: Any) -> None:
    """For bf16 on a CPU that oneDNN serves."""
    for name, module in list(network.named_modules()):
        if type(module) is nn.Linear:
            network.set_submodule(name, PackedLinear(module))
    if network.config.model_type in LIKE_LLAMA and network.config.hidden_act == "silu":
        for layer in network.model.layers:
            layer.mlp = PackedMLP(layer.mlp)


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, where torch's own does it on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 32)
        self.offset = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor, then: str = "none") -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(inputs, self.packed, self.offset, then, [], "")

    def times(self, inputs: Tensor, factors: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.binary(inputs, factors, self.packed, self.offset, "mul")


class PackedMLP(nn.Module):
    """Llama's MLP, with the activation and the gating done inside the matrix products."""

    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate, self.up, self.down = mlp.gate_proj, mlp.up_proj, mlp.down_proj

    def forward(self, inputs: Tensor) -> Tensor:
        return self.down(self.up.times(inputs, self.gate(inputs, "swish")))
