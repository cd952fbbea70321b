"""One phase of training, SFT or DPO, from a starting adapter to a finished one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from peft import PeftModel, get_peft_model
from transformers import BitsAndBytesConfig, PrinterCallback, TrainerCallback, set_seed

from tutorium.errors import TutoriumError
from tutorium.models.attention import TREE_ATTENTION, takes_tree
from tutorium.models.network import best_device, best_dtype, load_base
from tutorium.models.tokens import ChatTokenizer
from tutorium.progress import note, progress
from tutorium.prompts.prompts import Prompts
from tutorium.room import Room
from tutorium.training.checkpoints import Checkpoints, Phase
from tutorium.training.configs import blamed_on, lora_config, trainer_config
from tutorium.training.packs import Packer
from tutorium.training.settings import TrainSettings
from tutorium.training.trainers import PackedDPO, PackedSFT
from tutorium.training.validation import validate

TRAINERS: dict[str, Any] = {"sft": PackedSFT, "dpo": PackedDPO}
ITEMS = {"sft": "examples", "dpo": "pairs"}


@dataclass(frozen=True)
class Training:
    base: str
    settings: TrainSettings
    prompts: Prompts
    tokens: ChatTokenizer
    rooms: Sequence[Room]
    validation: Sequence[Room]
    checkpoints: Checkpoints

    def check(self) -> None:
        """Refuse now what a later phase, or the finished model, would fail on."""
        self.prompts.check_words(self.tokens)
        packer = Packer(self.prompts, self.tokens, self.settings, self.settings.batch_size)
        for phase in self.settings.phases:
            if any(packer.packs(phase, [room]) for room in self.rooms):
                continue
            if phase == "dpo" and self.settings.pairs == "outcome":
                raise TutoriumError("These rooms have no outcome pairs. `tutorium pairs` adds them.")
            if "tutor" not in self.settings.role:
                raise TutoriumError("These rooms have no regulation codes, which students learn with.")
            raise TutoriumError("These rooms have no judgments to learn from. `tutorium annotate` adds them.")

    def run(self, phase: str, adapter: Path | None) -> Phase:
        """Train on from `adapter`, or from the bare base, and leave the weights among the checkpoints."""
        trainer = self.trainer(phase, self.model(adapter))
        packs = trainer.packs[: len(trainer.train_dataset)]
        items, tokens, row_tokens = (
            sum(getattr(p, name) for p in packs) for name in ("items", "tokens", "row_tokens")
        )
        latest = self.checkpoints.latest(phase)
        if trainer.is_world_process_zero():
            note(
                f"{phase.upper()} on {items:,} {ITEMS[phase]}: {tokens:,} tokens in packs, {row_tokens:,} as rows."
                + (f" Going on from {Path(latest).name}." if latest else "")
            )
        with trainer.packed(), ExitStack() as bars:
            trainer.add_callback(_Progress(phase.upper(), bars))
            trainer.train(resume_from_checkpoint=latest)
        trainer.save_model(str(self.checkpoints.weights(phase)))
        result = Phase(items=items, tokens=tokens, row_tokens=row_tokens, history=_history(trainer))
        if "tutor" in self.settings.role and any(any(room.judged()) for room in self.validation):
            result.validation = validate(trainer.model, self.tokens, self.prompts, self.validation)
        return result

    def trainer(self, phase: str, model: Any) -> Any:
        # A room is split only when it holds several steps' worth, as each part must read the transcript again.
        most_items = 2 * self.settings.batch_size if takes_tree(model.config) else 1
        packer = Packer(self.prompts, self.tokens, self.settings, most_items)
        packs, validation = packer.packs(phase, self.rooms), packer.packs(phase, self.validation)
        folder, tokenizer = self.checkpoints.folder / phase, self.tokens.tokenizer
        with blamed_on(phase, self.settings):
            config = trainer_config(phase, self.settings, model, packs, bool(validation), folder)
            trainer = TRAINERS[phase](model, packs, validation, args=config, processing_class=tokenizer)
        trainer.remove_callback(PrinterCallback)
        return trainer

    def model(self, adapter: Path | None) -> Any:
        dtype = best_dtype(best_device(), self.settings.dtype)
        network = load_base(self.base, dtype, **(_in_4bit(dtype) if self.settings.load_in_4bit else {}))
        if takes_tree(network.config):
            network.set_attn_implementation(TREE_ATTENTION)
        set_seed(self.settings.seed)
        if adapter:  # as a trainable PeftModel, which makes TRL take it, and not the base, as DPO's reference
            return PeftModel.from_pretrained(network, adapter, is_trainable=True)
        with blamed_on("lora", self.settings):
            return get_peft_model(network, lora_config(self.settings))


class _Progress(TrainerCallback):
    def __init__(self, job: str, bars: ExitStack) -> None:
        self.job, self.bars = job, bars
        self.advance: Callable[[], None] = lambda: None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            self.advance = self.bars.enter_context(progress(self.job, state.max_steps, state.global_step))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.advance()

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        if state.is_world_process_zero:
            note(f"{self.job} step {state.global_step}: validation loss {metrics['eval_loss']:.4f}")


def _history(trainer: Any) -> list[dict[str, float]]:
    names = {"loss": "loss", "eval_loss": "validation_loss"}
    log = trainer.state.log_history
    return [
        {"step": entry["step"], ours: entry[theirs]}
        for entry in log
        for theirs, ours in names.items()
        if theirs in entry
    ]


def _in_4bit(dtype: torch.dtype) -> dict[str, Any]:
    if not find_spec("bitsandbytes"):
        raise TutoriumError("Loading in 4 bits needs bitsandbytes: pip install 'bitsandbytes>=0.48'")
    config = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=dtype,
        bnb_4bit_quant_storage=dtype,
    )
    return {"quantization_config": config, "device_map": {"": PartialState().device}}
