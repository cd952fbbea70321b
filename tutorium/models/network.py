"""Loading a transformers network on the best device, in the number format that it computes fastest."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from tutorium.errors import TutoriumError
from tutorium.models.folder import ModelSource
from tutorium.models.layers import LIKE_LLAMA, pack_weights
from tutorium.models.precision import ExactHead, keep_residuals_exact


def best_device(wanted: str | None = None) -> torch.device:
    try:
        device = torch.device(wanted or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError):
        raise TutoriumError(
            f"There is no device '{wanted}' here. Leave it out to use the best one."
        ) from None


def best_dtype(device: torch.device, wanted: str | None = None) -> torch.dtype:
    """bf16 where the hardware has it. Elsewhere it is emulated, which is slower than fp32."""
    if wanted:
        return getattr(torch, wanted)
    if device.type == "cpu":
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    else:
        native = device.type != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def load_base(name: str, dtype: torch.dtype, **options: Any) -> Any:
    logging.disable_progress_bar()
    try:
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
    except (OSError, ValueError) as error:
        raise TutoriumError(f"Can't load the model '{name}': {str(error).splitlines()[0]}") from None


def load_for_inference(source: ModelSource, device: torch.device, dtype: torch.dtype) -> Any:
    network = load_base(source.base, dtype, device_map=device)
    if source.adapter:
        from peft import PeftModel

        network = PeftModel.from_pretrained(network, source.adapter).merge_and_unload()
    if dtype == torch.bfloat16 and network.config.model_type in LIKE_LLAMA:
        keep_residuals_exact(network)
        network.lm_head = ExactHead(network.lm_head)
    if dtype == torch.bfloat16 and device.type == "cpu" and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pack_weights(network)
    return network.eval().requires_grad_(False)
