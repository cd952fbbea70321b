"""Stand-ins for a network's layers that give the same outputs sooner, where no gradient is needed."""

from typing import Any

import torch
from torch import Tensor, nn


def speed_up(network: Any) -> None:
    onednn = network.device.type == "cpu" and network.dtype == torch.bfloat16
    onednn = onednn and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for name, module in reversed(list(network.named_modules())):  # a module's parts come before it
        kind = type(module).__name__
        if kind == "LlamaRMSNorm":
            norm = nn.RMSNorm(module.weight.shape, module.variance_epsilon)
            norm.weight = module.weight
            network.set_submodule(name, norm)
        elif onednn and type(module) is nn.Linear:
            network.set_submodule(name, PackedLinear(module))
        elif onednn and kind == "LlamaMLP" and network.config.hidden_act == "silu":
            network.set_submodule(name, PackedMLP(module))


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
