"""Our settings as TRL's and PEFT's configurations. Any field that the user gives wins."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from math import ceil
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from peft import LoraConfig
from trl import DPOConfig, SFTConfig

from tutorium.errors import TutoriumError, suggest
from tutorium.training.packs import Pack
from tutorium.training.settings import TrainSettings

CONFIGS = {"sft": SFTConfig, "dpo": DPOConfig, "lora": LoraConfig}
# Packs take the place of these, so honouring them is impossible and ignoring them would mislead.
REPLACED = {
    "packing": "rows are always packed",
    "padding_free": "packs have no padding",
    "max_length": "nothing is cut; set `window`",
    "completion_only_loss": "set `train_on_prompt`",
    "assistant_only_loss": "set `train_on_prompt`",
    "precompute_ref_log_probs": "the reference takes one pass for a whole pack",
    "output_dir": "checkpoints go in the trained folder",
    "label_smoothing_factor": "packs keep only the targets' probabilities",
    "chat_template_path": "the base's own template is used, here and when it is served",
    "eos_token": "the base's own template ends each answer",
}
LARGE_MODEL, LONG_PACK = 1e9, 4096  # above either, activations are recomputed to save memory


def check_fields(settings: TrainSettings) -> None:
    for table, config in CONFIGS.items():
        known = [field.name for field in fields(config)]
        for name in getattr(settings, table):
            if name not in known:
                raise TutoriumError(
                    f"{table}: {config.__name__} has no field '{name}'. {suggest(name, known)}"
                )
            if name in REPLACED:
                raise TutoriumError(f"{table}: '{name}' does not apply here: {REPLACED[name]}.")
    # TRL would only find this out at DPO's first step, after all of SFT.
    named = settings.dpo.get("loss_type", [])
    losses = re.findall(
        r"'(\w+)'", next(f.metadata["help"] for f in fields(DPOConfig) if f.name == "loss_type")
    )
    for loss in [named] if isinstance(named, str) else named:
        if loss not in losses:
            raise TutoriumError(f"dpo: TRL has no loss_type '{loss}'. {suggest(loss, losses)}")


@contextmanager
def blamed_on(table: str, settings: TrainSettings) -> Iterator[None]:
    """A library's complaint while it takes in the user's fields is about those fields."""
    try:
        yield
    except (TypeError, ValueError, RuntimeError, ImportError) as error:
        if not getattr(settings, table):
            raise
        raise TutoriumError(f"{table} = {getattr(settings, table)}: {error}") from None


def lora_config(settings: TrainSettings) -> Any:
    rank = settings.lora.get("r", settings.rank)
    ours = {"task_type": "CAUSAL_LM", "r": rank, "lora_alpha": 2 * rank, "target_modules": "all-linear"}
    return LoraConfig(**ours | settings.lora)


def trainer_config(
    phase: str, settings: TrainSettings, model: Any, packs: Sequence[Pack], validates: bool, folder: Path
) -> Any:
    longest, processes = max(pack.tokens for pack in packs), PartialState().num_processes
    per_step = max(1, round(settings.batch_size * len(packs) / sum(pack.items for pack in packs) / processes))
    together = max(1, min(per_step, settings.pack_tokens // longest))
    epochs = settings.epochs if phase == "sft" else settings.dpo_epochs or settings.epochs
    steps = ceil(epochs * len(packs) / per_step / processes)
    ours = {
        "output_dir": str(folder),
        "num_train_epochs": epochs,
        "per_device_train_batch_size": together,
        "per_device_eval_batch_size": 1,
        "gradient_accumulation_steps": round(per_step / together),
        "learning_rate": settings.rate(phase, model.get_input_embeddings().embedding_dim),
        "warmup_steps": steps // 25,
        "bf16": model.dtype == torch.bfloat16,
        "use_cpu": not torch.accelerator.is_available(),
        "activation_checkpointing": model.num_parameters() > LARGE_MODEL or longest > LONG_PACK,
        "ddp_find_unused_parameters": False,
        "eval_strategy": "steps" if validates else "no",
        "eval_steps": max(ceil(steps / 4), min(steps, 100)),
        "prediction_loss_only": True,
        "logging_steps": max(1, steps // 100),
        "save_steps": max(25, steps // 100),
        "save_total_limit": 2,
        "seed": settings.seed,
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": False,
        "remove_unused_columns": False,
        "max_length": None,
    }
    config = CONFIGS[phase](**ours | getattr(settings, phase))
    config._n_gpu = min(config.n_gpu, 1)  # TRL refuses a lone process that sees several GPUs
    return config
