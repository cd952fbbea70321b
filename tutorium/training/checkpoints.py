"""What a training run keeps in OUT/checkpoints, so that the same command picks it up after a crash."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tutorium.errors import TutoriumError
from tutorium.files import vacant, write_text
from tutorium.training.validation import Validation

# These may change until DPO begins.
DPO_ONLY = {"method", "pairs", "dpo", "dpo_epochs", "dpo_learning_rate"}


class Phase(BaseModel):
    """What SFT or DPO came to."""

    items: int
    tokens: int  # in an epoch's packs
    row_tokens: int  # in the same rows apart
    history: list[dict[str, float]]
    validation: Validation | None = None
    kept: bool = True


class Checkpoints:
    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / "checkpoints"
        self._record = self.folder / "run.json"

    def check(self, record: dict[str, Any], overwrite: bool) -> None:
        """Refuse to destroy anything, or to go on with a run that was started otherwise."""
        if overwrite or not self._record.exists():
            vacant(self.out, overwrite)
            return
        begun = {path.parts[-3] for path in self.folder.glob("*/*/adapter_config.json")}
        if not begun:  # so any settings will do, unless a finished model is here too
            vacant(self.out / "adapter_config.json")
            return
        before = json.loads(self._record.read_bytes())
        free = {*DPO_ONLY, "pack_tokens"} if self.finished("sft") else DPO_ONLY
        for name, now in record.items():
            if name in free and "dpo" not in begun:
                continue
            if before.get(name, now) != now:
                raise TutoriumError(
                    f"{self.out} holds a run that was started with {name} = {before[name]}, and this one has "
                    f"{now}. Choose another name, or pass --overwrite to start again."
                )

    def start(self, record: dict[str, Any], overwrite: bool) -> None:
        if overwrite:
            self.clear()
        write_text(self._record, json.dumps(record), overwrite=True)

    def latest(self, phase: str) -> str | None:
        """The last checkpoint that was written in full. The trainer's state is its last file."""
        whole = {}
        for state in (self.folder / phase).glob("checkpoint-*/trainer_state.json"):
            with suppress(ValueError):
                whole[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        return whole[max(whole)] if whole else None

    def weights(self, phase: str) -> Path:
        return self.folder / phase / "final"

    def finished(self, phase: str) -> Phase | None:
        path = self.folder / f"{phase}.json"
        return Phase.model_validate_json(path.read_bytes()) if path.exists() else None

    def finish(self, phase: str, result: Phase) -> None:
        write_text(self.folder / f"{phase}.json", result.model_dump_json(), overwrite=True)

    def clear(self) -> None:
        if self._record.exists():
            shutil.rmtree(self.folder)
