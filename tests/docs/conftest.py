"""What lets the manual's examples run as typed, in seconds: small stand-ins under the real names."""

import io
import json
import sys
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import tutorium
from tests.models.test_serve import STAND_IN
from tests.scripted import SMALL, ScriptedModel, random_encoder, random_model
from tutorium.datasets.rooms import STARTER, read_rooms, spread
from tutorium.models.folder import DEFAULT_BASE
from tutorium.models.loading import Models
from tutorium.prompts.prompts import Prompts

WHOLE = ("w400", "wc19")  # the room that examples replay, and one that their filter keeps


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """A folder in which transformers finds a tiny model at each name, before it asks the real hub."""
    folder = tmp_path_factory.mktemp("hub")
    rooms = list(spread(read_rooms("starter:train"), 8))
    Prompts().save(prompts := tmp_path_factory.mktemp("prompts"))
    words = {word for file in prompts.glob("*/*") for word in _words(file.read_text())}
    texts = [" " + " ".join(sorted(words))] * 9 + [m.text for room in rooms for m in room.messages]
    tokenizer = AutoTokenizer.from_pretrained(SMALL).train_new_from_iterator(texts, 3000, show_progress=False)
    for name in (SMALL, DEFAULT_BASE):
        random_model(folder / name, tokenizer=tokenizer, num_hidden_layers=1)
    for name in ("FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"):
        random_encoder(folder / name)
    return folder


@pytest.fixture(scope="session")
def short_starter(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("starter"), {}
    for name in ("starter:train", "starter:test"):
        rooms = {room.id: room for room in spread(read_rooms(name), 10)}
        for room in rooms.values():
            spoke = [at for at, message in enumerate(room.messages) if message.role == "tutor"]
            room.messages = room.messages[: min(spoke, default=0) + 2][-6:]
        rooms |= {room.id: room for room in read_rooms(name) if room.id in WHOLE}
        files[name] = folder / STARTER[name]
        tutorium.write_rooms(rooms.values(), files[name])
    files["starter:delidata-train"] = labels = folder / "labels.jsonl"
    calm = {"stage": 1, "issue": None, "intervene": False}
    labels.write_text(json.dumps({"id": "g1", "labels": "model-labelled", "judgments": [calm] * 2}))
    return files


@pytest.fixture
def desk(hub, short_starter, tmp_path, monkeypatch):
    """An empty working folder. Training is real, and other commands get a scripted model."""
    for owner in hub.iterdir():
        (tmp_path / owner.name).symlink_to(owner)
    for name, path in short_starter.items():
        monkeypatch.setitem(STARTER, name, path)
    vllm = tmp_path / "vllm"
    vllm.write_text(f"#!{sys.executable}\nimport sys; sys.argv.insert(1, '--stay'){STAND_IN}")
    vllm.chmod(0o755)
    monkeypatch.setenv("VLLM", str(vllm))
    monkeypatch.setattr(Models, "_embedded", lambda self, source: ScriptedModel(lambda chat: {"speak": 1}))
    monkeypatch.setattr("tutorium.evaluation.overlap.bertscores", lambda texts, _: [0.0] * len(texts))
    monkeypatch.setattr("tutorium.web.viewer.note", _press_ctrl_c)
    monkeypatch.setattr(sys, "stdin", io.StringIO("I think it should stay.\n"))
    monkeypatch.chdir(tmp_path)
    return Path()


def _words(text):
    return "".join(letter if letter.isalpha() else " " for letter in text).split()


def _press_ctrl_c(_):
    raise KeyboardInterrupt
