import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import tutorium
from tests.scripted import random_model
from tutorium.errors import TutoriumError
from tutorium.models.folder import find_model
from tutorium.prompts.prompts import Prompts
from tutorium.training import phases
from tutorium.training.validation import Validation

QUICK = {"dtype": "float32", "validation": 0, "rank": 2, "batch_size": 10}


def weights(folder):
    return torch.cat(
        [w.flatten() for _, w in sorted(load_file(Path(folder, "adapter_model.safetensors")).items())]
    )


def test_the_folder_holds_what_sft_and_dpo_learned_and_plain_peft_loads_it(short, tiny, tmp_path):
    trained = tutorium.train(short[:3], tmp_path / "both", base=tiny, merge=True, **QUICK)
    tutorium.train(short[:3], tmp_path / "sft", base=tiny, method="sft", **QUICK)
    tutorium.train(short[:3], tmp_path / "then", base=tmp_path / "sft", method="dpo", **QUICK)
    both, sft, then = (weights(tmp_path / name) for name in ("both", "sft", "then"))
    assert torch.allclose(both, then, atol=1e-6)
    assert 0 < (both - sft).abs().max() < 1e-3

    ids = torch.arange(100, 130)[None]
    base = AutoModelForCausalLM.from_pretrained(tiny)
    untuned = base(ids).logits
    adapted = PeftModel.from_pretrained(base, tmp_path / "both")(ids).logits
    assert torch.allclose(
        AutoModelForCausalLM.from_pretrained(tmp_path / "both/merged")(ids).logits, adapted, atol=1e-3
    )
    assert not torch.allclose(untuned, adapted, atol=1e-2)

    source = find_model(str(trained.out))
    assert source.manifest.roles == ["tutor"]
    assert Prompts.trained(source).verdict(short[0], 2) == Prompts(codebook_in_prompt=False).verdict(
        short[0], 2
    )
    assert "| model-written | 3 | model-labelled |" in (trained.out / "README.md").read_text()
    assert set(json.loads((trained.out / "history.json").read_text())) == {"sft", "dpo"}
    assert not (trained.out / "checkpoints").exists()
    seen = tutorium.evaluate(short[2:4], model=trained.out, labels_only=True).seen_in_training
    assert seen == [short[2].id]
    with pytest.raises(TutoriumError, match="already exists"):
        tutorium.train(short[:3], tmp_path / "both", base=tiny, **QUICK)
    with pytest.raises(TutoriumError, match="lora = "):
        tutorium.train(
            short[:3], trained.out, base=tiny, overwrite=True, lora={"target_modules": "x"}, **QUICK
        )
    with pytest.raises(TutoriumError, match="already exists"):
        tutorium.train(short[:3], trained.out, base=tiny, **QUICK)


def test_a_tuned_model_ends_its_answer(short, tiny, tmp_path):
    room = short[0]
    del room.messages[4:]
    room.messages[3].judgment.why, room.messages[3].judgment.feedback = "Facts differ.", "Who knows what?"
    options = QUICK | {
        "method": "sft",
        "rank": 16,
        "epochs": 80,
        "learning_rate": 2e-2,
        "weights": {"verdict": 1},
    }
    tutorium.train(room, tmp_path / "tutor", base=tiny, **options)
    tutorium.annotate(
        room, tmp_path / "out.jsonl", model=tmp_path / "tutor", tutor_temperature=0, dtype="float32"
    )
    judgment = next(tutorium.read_rooms(tmp_path / "out.jsonl")).messages[3].judgment
    assert (judgment.issue, judgment.why, judgment.feedback) == ("1.2", "Facts differ.", "Who knows what?")


def test_a_killed_process_resumes_to_the_same_weights(short, tiny, tmp_path):
    tutorium.write_rooms(short, rooms := tmp_path / "rooms.jsonl")
    flags = f"--base {tiny} --method sft --epochs 3 --dtype float32 --validation 0 --batch-size 10"
    command = [sys.executable, "-m", "tutorium", "train", rooms, "--out", tmp_path / "out", *flags.split()]
    for step in (3, 8):  # each kill comes as that checkpoint is being written
        process = subprocess.Popen([*command, "--sft", "save_steps=1"])
        while not (tmp_path / f"out/checkpoints/sft/checkpoint-{step}").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
        process.wait()
    options = QUICK | {"base": tiny, "method": "sft", "epochs": 3, "rank": 16, "sft": {"save_steps": 1}}
    for name in ("out", "whole"):
        tutorium.train(rooms, tmp_path / name, **options)
    assert torch.allclose(weights(tmp_path / "out"), weights(tmp_path / "whole"), atol=1e-5)


def test_dpo_that_makes_validation_worse_is_not_kept(short, tiny, tmp_path, monkeypatch):
    scores = iter([(0.3, 60), (0.7, 50), (0.3, 60)])

    def validate(*_):
        threshold, f1 = next(scores)
        return Validation(threshold=threshold, intervention=f1, stage=f1, issue=f1)

    monkeypatch.setattr(phases, "validate", validate)
    options = QUICK | {"base": tiny, "validation": 0.34}
    trained = tutorium.train(short[:3], tmp_path / "both", **options)
    tutorium.train(short[:3], tmp_path / "sft", method="sft", **options)
    assert (trained.threshold, trained.phases["dpo"].kept) == (0.3, False)
    assert torch.equal(weights(tmp_path / "both"), weights(tmp_path / "sft"))


@pytest.mark.parametrize("crash_at", [("SFT", 3), ("DPO", 3)])
def test_a_crashed_run_goes_on_from_its_checkpoint_to_the_same_weights(
    short, tiny, tmp_path, monkeypatch, crash_at
):
    options = QUICK | {
        "base": tiny,
        "sft": {"save_steps": 2},
        "dpo": {"save_steps": 2},
        "dpo_learning_rate": 1e-2,
    }
    tutorium.train(short[:4], tmp_path / "whole", **options)
    steps = []

    def on_step_end(self, args, state, control, **_):
        steps.append((self.job, state.global_step))
        if steps.count(crash_at) == 1 and steps[-1] == crash_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(phases._Progress, "on_step_end", on_step_end)
    with pytest.raises(KeyboardInterrupt):
        tutorium.train(short[:4], tmp_path / "out", **options)
    with pytest.raises(TutoriumError, match="cut short"):
        find_model(str(tmp_path / "out"))
    with pytest.raises(TutoriumError, match="rank = 2, and this one has 4"):
        tutorium.train(short[:4], tmp_path / "out", **options | {"rank": 4})
    tutorium.train(short[:4], tmp_path / "out", **options)
    assert len(steps) == 9  # only the step after the last checkpoint was done twice
    assert torch.allclose(weights(tmp_path / "out"), weights(tmp_path / "whole"), atol=1e-6)


def test_two_processes_give_the_weights_of_one(short, tiny, tmp_path):
    tutorium.write_rooms(short[:4], tmp_path / "rooms.jsonl")
    (config := tmp_path / "train.toml").write_text(
        f"base = '{tiny}'\ndtype = 'float32'\nvalidation = 0\nbatch_size = 20\n"
        "learning_rate = 0.1\ndpo_learning_rate = 0.1\nsft.optim = 'sgd'\ndpo.optim = 'sgd'\n"
    )
    tutorium.train(tmp_path / "rooms.jsonl", tmp_path / "one", config=config)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [
        "-m",
        "tutorium",
        "train",
        tmp_path / "rooms.jsonl",
        "--config",
        config,
        "--out",
        tmp_path / "two",
    ]
    subprocess.run([*launch, "--nproc-per-node=2", *command], check=True, timeout=300)
    assert torch.allclose(weights(tmp_path / "one"), weights(tmp_path / "two"), atol=1e-5)


def test_a_base_in_4_bits_trains(short, tmp_path):
    pytest.importorskip("bitsandbytes", reason="needs the 4bit extra")
    base = random_model(tmp_path / "base", hidden_size=64, intermediate_size=64)
    options = QUICK | {"validation": 0.34, "method": "sft", "load_in_4bit": True}
    trained = tutorium.train(short[:3], tmp_path / "out", base=base, **options)
    assert trained.phases["sft"].validation
    lora_b = [
        w for name, w in load_file(trained.out / "adapter_model.safetensors").items() if "lora_B" in name
    ]
    assert all(weight.abs().max() > 0 for weight in lora_b)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sft", "lerning_rate=0.1"], "Did you mean 'learning_rate'"),
        (["--dpo", "max_length=512"], "nothing is cut"),
        (["--weights", "verdicts=2"], "Did you mean 'verdict'"),
        (["--role", "student", "--method", "dpo"], "pairs for the tutor only"),
        (["--dpo", "loss_type=sigmod"], "Did you mean 'sigmoid'"),
        (["--pairs", "outcome"], "`tutorium pairs` adds them"),
        (["--lora", "target_modules=q_proj,v_proj"], "lora = {'target_modules'"),
        (["--lora", "r"], "Write NAME=VALUE"),
    ],
)
def test_a_mistaken_flag_names_its_remedy(cli, tiny, tmp_path, flags, message):
    status, _, error = cli("train", "starter:test", "--base", tiny, "--out", tmp_path / "out", *flags)
    assert status == 1
    assert message in error


def test_rooms_with_nothing_to_learn_are_refused_and_leave_the_folder_free(short, tiny, tmp_path):
    for message in short[0].messages:
        message.judgment = None
    with pytest.raises(TutoriumError, match="no judgments"):
        tutorium.train(short[0], tmp_path / "out", base=tiny, **QUICK)
    assert tutorium.train(short[1], tmp_path / "out", base=tiny, method="sft", **QUICK).rooms == 1
