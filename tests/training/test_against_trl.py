"""Packed training against stock TRL on the same examples as separate rows."""

import math

import pytest
import torch
from datasets import Dataset
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from tests.scripted import random_model
from tutorium.datasets.examples import examples
from tutorium.datasets.pairs import pairs
from tutorium.errors import TutoriumError
from tutorium.models.folder import find_model
from tutorium.training.checkpoints import Checkpoints
from tutorium.training.configs import CONFIGS
from tutorium.training.settings import TrainSettings
from tutorium.training.train import prepare

ONE_STEP = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0, "warmup_steps": 0}
STOCK = ONE_STEP | {
    "bf16": False,
    "use_cpu": True,
    "report_to": "none",
    "max_length": None,
    "logging_steps": 1,
}
STOCK |= {"activation_checkpointing": False, "save_strategy": "no"}
EQUAL = {"verdict": 1, "feedback": 1, "student": 1}


@pytest.fixture
def rooms(short):
    del short[0].messages[6:], short[1].messages[3:]
    return short[:2]


def packed(phase, rooms, base, tmp_path, config=None, **options):
    """A trainer whose one step takes all the rooms as unequal packs, on an adapter that is not zero."""
    accumulate = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 99}
    options = {"weights": EQUAL, phase: ONE_STEP | accumulate | (config or {})} | options
    settings = TrainSettings.of(validation=0, dtype="float32", lora={"init_lora_weights": False}, **options)
    training = prepare(rooms, find_model(base), settings, Checkpoints(tmp_path))
    model = training.model(None)
    model.save_pretrained(tmp_path / "start")
    stock_model = training.model(tmp_path / "start")
    stock_model.set_attn_implementation("sdpa")
    return training.trainer(phase, training.model(tmp_path / "start")), stock_model, training


def step(trainer):
    """The loss, and the gradient: what plain SGD at a rate of 1 takes off the weights."""
    weights = [weight for weight in trainer.model.parameters() if weight.requires_grad]
    before = torch.cat([weight.detach().flatten() for weight in weights])
    loss = trainer.train().training_loss
    return loss, before - torch.cat([weight.detach().flatten() for weight in weights])


def assert_same_step(ours, stock):
    with ours.packed():
        loss, gradient = step(ours)
    stock_loss, stock_gradient = step(stock)
    assert loss == pytest.approx(stock_loss, rel=1e-4)
    assert stock_gradient.norm() > 1e-3
    assert (gradient - stock_gradient).norm() < 1e-3 * stock_gradient.norm()
    return loss


def stock_sft(model, training, rooms, tmp_path, **config):
    rows = [e.row() for room in rooms for e in examples(room, training.prompts, training.settings.role)]
    args = SFTConfig(tmp_path / "stock", per_device_train_batch_size=len(rows), **STOCK | config)
    return SFTTrainer(
        model, args, train_dataset=Dataset.from_list(rows), processing_class=training.tokens.tokenizer
    )


@pytest.mark.parametrize(
    ("options", "config"),
    [
        ({"role": ["tutor", "student"]}, {}),
        ({"train_on_prompt": True}, {"completion_only_loss": False}),
        ({"pack_tokens": 150, "config": {"activation_checkpointing": True}}, {}),
    ],
)
def test_sft_has_the_loss_and_gradients_of_separate_rows(rooms, tiny, tmp_path, options, config):
    ours, model, training = packed("sft", rooms, tiny, tmp_path, **options)
    assert len({pack.items for pack in ours.packs}) > 1
    assert_same_step(ours, stock_sft(model, training, rooms, tmp_path, **config))


def test_an_architecture_that_cannot_take_the_tree_trains_on_plain_rows(rooms, tmp_path):
    base = random_model(tmp_path / "windowed", "mistral", sliding_window=16)
    ours, model, training = packed("sft", rooms, base, tmp_path)
    assert {pack.items for pack in ours.packs} == {1}
    assert_same_step(ours, stock_sft(model, training, rooms, tmp_path))


@pytest.mark.parametrize("loss_type", [["sigmoid"], ["ipo", "apo_zero"]])
def test_dpo_has_the_loss_and_gradients_of_separate_rows(rooms, tiny, tmp_path, loss_type):
    ours, model, training = packed("dpo", rooms, tiny, tmp_path, {"loss_type": loss_type})
    rows = [pair.row() for room in rooms for pair in pairs(room, training.prompts)]
    args = DPOConfig(tmp_path / "stock", per_device_train_batch_size=len(rows), loss_type=loss_type, **STOCK)
    stock = DPOTrainer(
        model, args=args, train_dataset=Dataset.from_list(rows), processing_class=training.tokens.tokenizer
    )
    loss = assert_same_step(ours, stock)
    if loss_type == ["sigmoid"]:  # the reference is the adapter that DPO starts from, and not the base
        assert loss == pytest.approx(math.log(2), abs=1e-4)


def test_fp32_weights_train_under_autocast_to_bf16(rooms, tiny, tmp_path):
    def gradient(**config):
        trainer = packed("sft", rooms, tiny, tmp_path, config)[0]
        with trainer.packed():
            return step(trainer)[1]

    exact = gradient()
    assert 0 < (gradient(bf16=True) - exact).norm() < 0.3 * exact.norm()


def test_a_kind_counts_in_the_loss_by_its_weight(rooms, tiny, tmp_path):
    def loss_and_tokens(**weights):
        trainer, _, _ = packed("sft", rooms, tiny, tmp_path, weights=weights)
        batch = trainer.collate([row for pack in trainer.packs for row in pack.rows()])
        with trainer.packed():
            return trainer.compute_loss(trainer.model, batch).item(), trainer.size(batch).item()

    verdict, verdicts = loss_and_tokens(verdict=1, feedback=0)
    feedback, feedbacks = loss_and_tokens(verdict=0, feedback=1)
    expected = (5 * verdict * verdicts + feedback * feedbacks) / (5 * verdicts + feedbacks)
    assert loss_and_tokens(verdict=5, feedback=1)[0] == pytest.approx(expected, rel=1e-5)


def test_a_long_example_keeps_its_whole_answer_or_is_refused(rooms, tiny, tmp_path):
    rooms[0].messages[0].text = "word " * 1100
    trainer, _, training = packed("sft", rooms, tiny, tmp_path)
    rows = [row for batch in trainer.get_train_dataloader() for row in batch["labels"]]
    assert max(map(len, rows)) > 1024
    answers = [f"{e.chat.answer}<|im_end|>\n" for room in rooms for e in examples(room, training.prompts)]
    assert sorted(training.tokens.tokenizer.decode(row[row != -100]) for row in rows) == sorted(answers)
    rooms[0].messages[0].text = "word " * 5000
    with pytest.raises(TutoriumError, match="Raise --window"):
        packed("sft", rooms, tiny, tmp_path)


def test_a_lone_process_that_sees_several_gpus_takes_one(rooms, tiny, tmp_path, monkeypatch):
    def on_two_gpus(**fields):
        config = SFTConfig(**fields)
        config._n_gpu = 2
        return config

    monkeypatch.setitem(CONFIGS, "sft", on_two_gpus)
    assert packed("sft", rooms, tiny, tmp_path)[0].args.n_gpu == 1


def test_a_mixture_of_experts_keeps_its_routers_loss(rooms, tmp_path):
    base = random_model(tmp_path / "experts", "mixtral", num_local_experts=4, router_aux_loss_coef=0.5)
    del rooms[1].messages[1:]
    ours, model, training = packed("sft", rooms[1:], base, tmp_path)
    rows = Dataset.from_list([example.row() for example in examples(rooms[1], training.prompts)])
    assert ours.aux_loss_enabled and len(rows) == 1
    assert_same_step(ours, SFTTrainer(model, SFTConfig(tmp_path, **STOCK), train_dataset=rows))
