"""TRL's trainers, fed packs. A step's loss is a mean over the whole step, however unequal its packs are."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from datasets import Dataset
from peft.helpers import disable_input_dtype_casting
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from trl import DPOTrainer, SFTTrainer

from tutorium.models.attention import TREE_ATTENTION
from tutorium.models.memory import freed_memory_kept
from tutorium.training.forward import IGNORED, rows_as_tree
from tutorium.training.lora import lora_in_place
from tutorium.training.packs import Pack, Row


class OnPacks:
    """The dataset holds only numbers of packs, which the collator turns into TRL's usual padded rows."""

    loss_is_scaled_for_ga = True
    accelerator: Any
    args: Any
    model: Any

    def __init__(
        self, model: Any, training: Sequence[Pack], validation: Sequence[Pack], **options: Any
    ) -> None:
        self.packs = [*training, *validation]
        numbers = Dataset.from_dict({"pack": range(len(self.packs))})
        super().__init__(  # type: ignore[call-arg]
            model,
            train_dataset=numbers.select(range(len(training))),
            eval_dataset=numbers.select(range(len(training), len(numbers))) if validation else None,
            data_collator=lambda batch: self.collate(
                [row for one in batch for row in self.packs[one["pack"]].rows()]
            ),
            **options,
        )

    def collate(self, rows: list[Row]) -> dict[str, Tensor]:
        raise NotImplementedError

    def size(self, batch: dict[str, Tensor]) -> Tensor:
        """What the loss is a mean over."""
        raise NotImplementedError

    def share(self, batch: dict[str, Tensor], step_size: Tensor | None) -> Tensor | float:
        """The batch's part in its step. Gradients are averaged over processes, which this undoes."""
        training = self.model.training and step_size is not None
        return self.size(batch) / step_size * self.accelerator.num_processes if training else 1.0

    @contextmanager
    def packed(self) -> Iterator[None]:
        network = self.model.get_base_model()
        with ExitStack() as stack:
            if network.config._attn_implementation == TREE_ATTENTION:
                stack.enter_context(rows_as_tree(network, detailed=isinstance(self, DPOTrainer)))
            if self.args.device.type == "cpu":
                stack.enter_context(freed_memory_kept())
                stack.enter_context(lora_in_place(self.model))
            # Under autocast, PEFT would copy every input to fp32 only for torch to copy it back.
            stack.enter_context(disable_input_dtype_casting(self.model, active=self.args.bf16))
            yield

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        return dataset

    def _get_num_items_in_batch(self, batch_samples: list[dict[str, Tensor]], device: Any) -> Tensor:
        total = sum((self.size(batch).to(device) for batch in batch_samples), torch.zeros((), device=device))
        return self.accelerator.reduce(total, "sum")

    def create_model_card(self, *_: Any, **__: Any) -> None:
        """The trained folder gets a card of ours."""


class PackedSFT(OnPacks, SFTTrainer):
    def collate(self, rows: list[Row]) -> dict[str, Tensor]:
        batch = _padded(rows)
        labels = batch["input_ids"].masked_fill(batch.pop("completion_mask") == 0, IGNORED)
        return batch | {"labels": labels, "weights": torch.tensor([row.weight for row in rows])}

    def size(self, batch: dict[str, Tensor]) -> Tensor:
        return ((batch["labels"][:, 1:] != IGNORED).sum(1) * batch["weights"]).sum()

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Tensor:
        rows = {name: inputs[name] for name in ("input_ids", "attention_mask", "labels")}
        routed = {"output_router_logits": True} if self.aux_loss_enabled else {}  # a mixture of experts
        outputs = model(**rows, **routed, fused_lm_head=True, use_cache=False)
        log_probs = outputs.log_probs
        if self.args.loss_type == "dft":
            log_probs = log_probs * log_probs.exp().detach()
        loss = -(log_probs.sum(1) * inputs["weights"]).sum() / self.size(inputs)
        if routed:
            loss = loss + self.router_aux_loss_coef * outputs.aux_loss
        return loss * self.share(inputs, num_items_in_batch)


class PackedDPO(OnPacks, DPOTrainer):
    def collate(self, rows: list[Row]) -> dict[str, Tensor]:
        return _padded(rows[0::2] + rows[1::2])  # all the chosen, then all the rejected

    def size(self, batch: dict[str, Tensor]) -> Tensor:
        return torch.tensor(len(batch["input_ids"]) / 2)

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Tensor:
        # TRL gathers rewards by pair for its log, which needs equally many in each process. Log this one's.
        self.accelerator.gather = lambda tensor: tensor
        try:
            return super().compute_loss(model, inputs) * self.share(inputs, num_items_in_batch)
        finally:
            del self.accelerator.gather


def _padded(rows: Sequence[Row]) -> dict[str, Tensor]:
    input_ids = pad_sequence([torch.tensor(row.ids) for row in rows], batch_first=True)
    places = torch.arange(input_ids.shape[1])
    present = places < torch.tensor([[len(row.ids)] for row in rows])
    trained = present & (places >= torch.tensor([[row.start] for row in rows]))
    return {"input_ids": input_ids, "attention_mask": present.long(), "completion_mask": trained.long()}
