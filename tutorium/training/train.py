"""From labelled rooms to a trained folder."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from tutorium.agents.personas import NAMES
from tutorium.codebook import read_codebook
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.datasets.splits import hold_out
from tutorium.datasets.variants import variant
from tutorium.files import StrPath, sole_writer
from tutorium.models.folder import Manifest, ModelSource, find_model
from tutorium.models.network import best_device, best_dtype
from tutorium.models.tokens import ChatTokenizer
from tutorium.prompts.prompts import Prompts, read_templates
from tutorium.room import Room
from tutorium.training.checkpoints import Checkpoints, Phase
from tutorium.training.configs import check_fields
from tutorium.training.folder import write_folder
from tutorium.training.phases import Training
from tutorium.training.settings import TrainSettings


@dataclass(frozen=True)
class Trained:
    out: Path
    rooms: int
    shortened: int  # rooms that outgrow the window
    threshold: float | None
    phases: dict[str, Phase]

    def __str__(self) -> str:
        lines = [f"Trained {self.out} on {self.rooms:,} rooms."]
        for name, phase in self.phases.items():
            if phase.validation:
                dropped = (
                    "" if phase.kept else ". That is worse, so the folder has the weights from before it"
                )
                lines.append(f"Validation after {name.upper()}: {phase.validation}{dropped}.")
        if self.threshold:
            lines.append(f"The tutor speaks above a probability of {self.threshold}.")
        if self.shortened:
            lines.append(
                f"{self.shortened:,} rooms outgrow the window, so their late examples lack early messages."
            )
        return "\n".join(lines)


def train(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> Trained:
    """Tune a LoRA adapter into the folder `out`, or finish doing so. The options are those of `TrainSettings`."""
    settings, out = TrainSettings.of(config, **options), Path(out)
    check_fields(settings)
    source, given = find_model(settings.base), list(read_rooms(rooms))
    training = prepare(given, source, settings, Checkpoints(out))
    training.check()
    record = settings.model_dump(mode="json", exclude={"merge", "prompts", "codebook"}) | {
        "rooms": _digest([*training.rooms, *training.validation]),
        "prompts": training.prompts.version,
        "codebook": training.prompts.codebook.version,
    }
    processes = PartialState(cpu=not torch.accelerator.is_available())
    training.checkpoints.check(record, overwrite)
    processes.wait_for_everyone()
    with ExitStack() as locks:
        if processes.is_main_process:
            locks.enter_context(sole_writer(out))
            training.checkpoints.start(record, overwrite)
        processes.wait_for_everyone()
        adapter, phases = _run_phases(training, source.adapter)
        manifest = _manifest(training, source, given, phases)
        if processes.is_main_process:
            write_folder(out, adapter, manifest, training, phases, best_dtype(best_device(), settings.dtype))
            training.checkpoints.clear()
        processes.wait_for_everyone()
    rooms = [room for room in training.rooms if "variant" not in room.origin.details]
    shortened = sum(
        any(training.prompts.start(role, r, len(r.messages)) for role in settings.role) for r in rooms
    )
    return Trained(out, len(rooms), shortened, manifest.threshold, phases)


def prepare(
    rooms: list[Room], source: ModelSource, settings: TrainSettings, checkpoints: Checkpoints
) -> Training:
    if settings.validation_rooms:
        validation = list(read_rooms(settings.validation_rooms))
        held = {room.fingerprint() for room in validation}
        rooms = [room for room in rooms if room.fingerprint() not in held]
    else:
        rooms, validation = hold_out(rooms, settings.validation, settings.seed)
    # Scoring matches rooms by id, and rooms of several files may share one.
    validation = [room.model_copy(update={"id": f"{room.id}#{at}"}) for at, room in enumerate(validation)]
    rooms = rooms + [variant(room, NAMES, number) for number in range(settings.variants) for room in rooms]
    # An adapter records its base, which must still be found from another working directory.
    base = str(Path(source.base).resolve()) if Path(source.base).is_dir() else source.base
    tokens = ChatTokenizer(base)
    prompts = _prompts(source, settings).fitted(tokens.context, tokens.count)
    return Training(base, settings, prompts, tokens, rooms, validation, checkpoints)


def _prompts(source: ModelSource, settings: TrainSettings) -> Prompts:
    """A trained folder goes on with its own, except for what the user sets."""
    prompts = (
        Prompts.trained(source)
        if source.manifest
        else Prompts(codebook_in_prompt=settings.codebook_in_prompt)
    )
    return replace(
        prompts,
        codebook=read_codebook(settings.codebook) if settings.codebook else prompts.codebook,
        templates=read_templates(settings.prompts) if settings.prompts else prompts.templates,
        codebook_in_prompt=prompts.codebook_in_prompt or settings.codebook_in_prompt,
        window=settings.window or prompts.window,
    )


def _run_phases(training: Training, adapter: Path | None) -> tuple[Path, dict[str, Phase]]:
    checkpoints, processes = training.checkpoints, PartialState()
    phases: dict[str, Phase] = {}
    for name in training.settings.phases:
        phase = phases[name] = checkpoints.finished(name) or training.run(name, adapter)
        before = phases["sft"].validation if "sft" in phases else None
        if before and phase.validation:
            phase.kept = phase.validation.mean >= before.mean
        processes.wait_for_everyone()
        if processes.is_main_process:
            checkpoints.finish(name, phase)
        adapter = checkpoints.weights(name) if phase.kept else adapter
    assert adapter
    return adapter, phases


def _manifest(
    training: Training, source: ModelSource, rooms: Sequence[Room], phases: dict[str, Phase]
) -> Manifest:
    earlier, prompts = source.manifest, training.prompts
    validation = [phase.validation for phase in phases.values() if phase.kept][-1]
    seen = {room.fingerprint() for room in (*rooms, *training.validation)}
    return Manifest(
        base=training.base,
        roles=sorted({*training.settings.role, *(earlier.roles if earlier else ())}),
        window=prompts.window,
        codebook_in_prompt=prompts.codebook_in_prompt,
        threshold=(validation and validation.threshold) or (earlier.threshold if earlier else None),
        trained_on=sorted(seen.union(earlier.trained_on if earlier else ())),
    )


def _digest(rooms: Sequence[Room]) -> str:
    digest = hashlib.sha256()
    for room in rooms:
        digest.update(room.to_line())
    return digest.hexdigest()[:8]
