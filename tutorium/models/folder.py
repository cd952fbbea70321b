"""What a model's name stands for: a plain model, or a trained folder with the way it must be prompted."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ValidationError

from tutorium.errors import TutoriumError, explain

Role = Literal["tutor", "student"]

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
MANIFEST = "tutorium.json"


class Manifest(BaseModel):
    """`tutorium.json` in a trained folder, beside PEFT's files and the `prompts` folder."""

    format: Literal[1] = 1
    base: str
    roles: list[Role]
    window: int
    codebook_in_prompt: bool
    threshold: float | None = None
    trained_on: list[str] = []  # the fingerprints of its rooms


@dataclass(frozen=True)
class ModelSource:
    name: str  # as the user gave it
    base: str  # the hub name or folder of the full weights
    adapter: Path | None = None
    manifest: Manifest | None = field(default=None, compare=False)
    folder: Path | None = None  # where the manifest and its prompts are

    @cached_property
    def served_name(self) -> str:
        """An adapter's name carries a hash of its weights, or vLLM would answer from an old one's cache."""
        if not self.adapter:
            return self.base
        with (self.adapter / "adapter_model.safetensors").open("rb") as weights:
            return f"tutorium-{hashlib.file_digest(weights, 'sha256').hexdigest()[:12]}"

    @property
    def label(self) -> str:
        """How a room records the model: with no path of this machine, and with an adapter's hash."""
        name = Path(self.name).resolve().name if Path(self.name).is_dir() else self.name
        return f"{name}@{self.served_name.removeprefix('tutorium-')}" if self.adapter else name


def default_models() -> dict[Role, str]:
    """The starter adapters, which `tutorium run starter` trains."""
    return {role: str(Path(__file__).with_name("adapters") / f"starter-{role}") for role in get_args(Role)}


def find_model(name: str) -> ModelSource:
    """A folder, starter-tutor or starter-student, or else a name on the hub."""
    shipped = {Path(path).name: path for path in default_models().values()}
    folder = Path(name if Path(name).exists() else shipped.get(name, name))
    manifest = _read_manifest(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    if (folder / "adapter_config.json").is_file():
        base = json.loads((folder / "adapter_config.json").read_bytes())["base_model_name_or_path"]
        return ModelSource(name, base, folder, manifest, folder if manifest else None)
    if folder.is_dir() and not (folder / "config.json").is_file():
        raise TutoriumError(f"{name} holds no model. If its training was cut short, run that command again.")
    return ModelSource(name, name, None, manifest, folder if manifest else None)


def _read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise TutoriumError(f"{path}: {explain(error)}. A newer Tutorium may have written it.") from None
