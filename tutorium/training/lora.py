"""PEFT's LoRA layers, with the adapter's product added in place. PEFT makes three more passes over each output."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear
from torch import Tensor, nn
from torch.nn.functional import linear


@contextmanager
def lora_in_place(model: Any) -> Iterator[None]:
    """For the plain layers. It is not for sharded weights, which are whole only while their own module runs."""
    layers = [layer for layer in model.modules() if type(layer) is Linear and _is_plain(layer)]
    for layer in layers:
        layer.forward = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _is_plain(layer: Any) -> bool:
    base = layer.base_layer
    extras = layer.lora_variant or any(layer.lora_bias.values())
    drops = any(type(dropout) is not nn.Identity for dropout in layer.lora_dropout.values())
    frozen = not any(weight.requires_grad for weight in base.parameters())
    return type(base) is nn.Linear and frozen and not (extras or drops)


def _forward(layer: Any, inputs: Tensor) -> Tensor:
    base = layer.base_layer
    if layer.disable_adapters:
        return base(inputs)
    [name] = layer.active_adapters
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else base.weight.dtype
    down = layer.lora_A[name].weight.to(dtype)
    up = (layer.lora_B[name].weight * layer.scaling[name]).to(dtype)
    outputs = _Adapted.apply(inputs.flatten(0, -2).to(dtype), base.weight.to(dtype), base.bias, down, up)
    return outputs.unflatten(0, inputs.shape[:-1])


class _Adapted(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, down: Tensor, up: Tensor
    ) -> Tensor:
        narrow = inputs @ down.T
        context.save_for_backward(inputs, weight, down, up, narrow)
        return linear(inputs, weight, bias).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight, down, up, narrow = context.saved_tensors
        of_narrow = outer @ up
        of_inputs = (outer @ weight).addmm_(of_narrow, down) if context.needs_input_grad[0] else None
        return of_inputs, None, None, of_narrow.T @ inputs, (narrow.T @ outer).T
