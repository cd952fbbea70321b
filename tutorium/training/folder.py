"""Writing a trained folder: an adapter that PEFT and vLLM load, with its prompts and its card."""

import json
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from jinja2 import Environment, PackageLoader, StrictUndefined
from peft import PeftModel
from safetensors.torch import load_file, save_file

from tutorium.models.folder import MANIFEST, Manifest
from tutorium.models.network import load_base
from tutorium.room import Room
from tutorium.training.checkpoints import Phase
from tutorium.training.phases import ITEMS, Training


def write_folder(
    out: Path,
    adapter: Path,
    manifest: Manifest,
    training: Training,
    phases: Mapping[str, Phase],
    dtype: torch.dtype,
) -> None:
    # Training computed with the weights in this format, so storing more digits would add nothing.
    weights = {
        name: weight.to(dtype) for name, weight in load_file(adapter / "adapter_model.safetensors").items()
    }
    save_file(weights, out / "adapter_model.safetensors", metadata={"format": "pt"})
    history = {name: phase.history for name, phase in phases.items()}
    (out / "history.json").write_text(json.dumps(history), encoding="utf-8")
    rank = json.loads((adapter / "adapter_config.json").read_bytes())["r"]  # a trained base keeps its own
    (out / "README.md").write_text(_card(manifest, training, phases, rank), encoding="utf-8")
    _write_prompting(out, manifest, training)
    # This file is what makes the folder a model, so it comes once the rest is whole.
    shutil.copyfile(adapter / "adapter_config.json", out / "adapter_config.json")
    if training.settings.merge:
        merged = PeftModel.from_pretrained(load_base(manifest.base, dtype), out).merge_and_unload()
        merged.save_pretrained(out / "merged")
        training.tokens.tokenizer.save_pretrained(out / "merged")
        _write_prompting(out / "merged", manifest, training)
    elif (out / "merged" / MANIFEST).exists():  # of the weights that were just overwritten
        shutil.rmtree(out / "merged")


def _write_prompting(folder: Path, manifest: Manifest, training: Training) -> None:
    training.prompts.save(folder)
    (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")


def _card(manifest: Manifest, training: Training, phases: Mapping[str, Phase], rank: int) -> str:
    jinja = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    return jinja.get_template("card.md.jinja").render(
        manifest=manifest,
        sources=_sources([room for room in training.rooms if "variant" not in room.origin.details]),
        validation=len(training.validation),
        phases=phases,
        items=ITEMS,
        settings=training.settings.model_copy(update={"rank": rank}).model_dump_json(
            exclude={"base", "validation_rooms", "prompts", "codebook"}
        ),
    )


def _sources(rooms: Sequence[Room]) -> Counter[tuple[str, str, str]]:
    origins = (room.origin for room in rooms)
    return Counter(
        (
            origin.source,
            origin.labels or "not stated",
            "; ".join(filter(None, [origin.credit, origin.licence])),
        )
        for origin in origins
    )
