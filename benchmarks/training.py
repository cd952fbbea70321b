"""Packs against stock TRL on our exported rows. Both sides' times include tokenising, but not loading."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, disable_progress_bars
from transformers import PrinterCallback
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from benchmarks.timing import MODEL, Result, sample, timed
from tutorium.datasets.examples import examples
from tutorium.datasets.pairs import pairs
from tutorium.models.folder import find_model
from tutorium.room import Room
from tutorium.training.checkpoints import Checkpoints
from tutorium.training.settings import TrainSettings
from tutorium.training.train import prepare

STOCK = {"sft": (SFTTrainer, SFTConfig), "dpo": (DPOTrainer, DPOConfig)}
ROWS_PER_STEP = 8
# Stock TRL gets the fastest of these, found on a few rows, and never recomputes activations.
CANDIDATES = [
    {"per_device_train_batch_size": 1, "pad_to_multiple_of": None},
    {"per_device_train_batch_size": 4, "pad_to_multiple_of": None},
]


class Contest:
    def __init__(self, phase: str, rooms: list[Room], scratch: Path, **options: Any) -> None:
        disable_progress_bars()
        self.phase, self.rooms, self.scratch = phase, rooms, scratch
        self.options = {"validation": 0, "weights": {"verdict": 1}} | options
        self.training = self.prepared(rooms)
        self.model = self.training.model(None)
        derive = examples if phase == "sft" else pairs
        self.rows = [item.row() for room in rooms for item in derive(room, self.training.prompts)]

    def ours(self, **options: Any) -> tuple[float, Any]:
        training, model = self.prepared(self.rooms, **options), copy.deepcopy(self.model)

        def train() -> None:
            self.trainer = training.trainer(self.phase, model)
            with self.trainer.packed():
                self.trainer.train()

        return timed(train), model

    def stock(self) -> tuple[float, Any]:
        probe = self.rows[len(self.rows) // 5 :][:4]  # neighbours, as grouping by length would give
        self._stock(probe[:2], CANDIDATES[0])  # warms up
        self.best = min(CANDIDATES, key=lambda settings: self._stock(probe, settings)[0])
        return self._stock(self.rows, self.best)

    def work(self) -> str:
        packs = self.trainer.packs
        ratio = sum(pack.row_tokens for pack in packs) / sum(pack.tokens for pack in packs)
        batch = self.best["per_device_train_batch_size"]
        return f"{len(self.rows)} rows; {ratio:.1f} row tokens to a packed one; stock batch {batch}"

    def prepared(self, rooms: list[Room], **options: Any) -> Any:
        settings = TrainSettings.of(**self.options | {self.phase: {"save_strategy": "no"}} | options)
        return prepare(rooms, find_model(MODEL), settings, Checkpoints(self.scratch))

    def _stock(self, rows: list[dict[str, Any]], settings: dict[str, Any]) -> tuple[float, Any]:
        trainer_class, config_class = STOCK[self.phase]
        model, batch = copy.deepcopy(self.model), settings["per_device_train_batch_size"]
        model.set_attn_implementation("sdpa")
        if batch > 1 and self.phase == "sft":
            settings = settings | {"train_sampling_strategy": "group_by_length"}
        config = config_class(
            self.scratch / "stock",
            num_train_epochs=1,
            learning_rate=self.training.settings.rate(self.phase, model.config.hidden_size),
            gradient_accumulation_steps=ROWS_PER_STEP // batch,
            activation_checkpointing=False,
            bf16=model.dtype.itemsize == 2,
            use_cpu=not torch.accelerator.is_available(),
            max_length=None,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **settings,
        )

        def train() -> None:
            tokenizer = self.training.tokens.tokenizer
            trainer = trainer_class(
                model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()

        return timed(train), model


def sft(scratch: Path) -> Iterator[Result]:
    contest = Contest("sft", sample(6), scratch)
    baseline, stock_model = contest.stock()
    ours, model = contest.ours()
    yield Result("SFT, one epoch, short prompt", baseline, ours, contest.work())

    def validation_loss(trained: Any) -> float:
        scored = copy.deepcopy(contest.model)
        scored.load_state_dict(trained.state_dict())
        trainer = contest.prepared(sample(3, "starter:test")).trainer("sft", scored)
        with trainer.packed():
            return trainer.evaluate(trainer.train_dataset)["eval_loss"]

    goal, loss, epochs = validation_loss(stock_model), validation_loss(model), 1
    while loss > goal and epochs < 6:
        epochs += 1
        ours, trained = contest.ours(epochs=epochs)
        loss = validation_loss(trained)
    work = f"stock reached {goal:.3f} in an epoch; a run of {epochs} epochs of ours reached {loss:.3f}"
    yield Result("SFT, time to the baseline's validation loss", baseline, ours, work)


def sft_codebook(scratch: Path) -> Iterator[Result]:
    contest = Contest("sft", sample(1), scratch, codebook_in_prompt=True)
    baseline, ours = contest.stock()[0], contest.ours()[0]
    yield Result("SFT, one epoch, codebook in the prompt", baseline, ours, contest.work())


def dpo(scratch: Path) -> Iterator[Result]:
    contest = Contest("dpo", sample(2), scratch)
    baseline, ours = contest.stock()[0], contest.ours()[0]
    yield Result("DPO, one epoch, short prompt", baseline, ours, contest.work())
