"""All that a run needs to go on where it stopped, in one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from tutorium.discourse.moves.tagger import Manifest, Tagger
from tutorium.errors import TutoriumError
from tutorium.files import new_file

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Run:
    tagger: Tagger  # its manifest describes the best epoch so far
    optimizer: Any
    path: Path
    identity: dict[str, Any]  # the settings and data, which a resumed run must share
    step: int = 0
    best: dict[str, torch.Tensor] = field(default_factory=dict)

    def weights(self) -> dict[str, torch.Tensor]:
        return {
            name: weight.detach() for name, weight in self.tagger.named_parameters() if weight.requires_grad
        }

    def save(self) -> None:
        groups = {"weights": self.weights(), "best": self.best} | self.optimizer.state_dict()["state"]
        tensors = {f"{group}/{name}": value for group, held in groups.items() for name, value in held.items()}
        facts = {
            "step": str(self.step),
            "identity": json.dumps(self.identity),
            "manifest": self.tagger.manifest.model_dump_json(),
        }
        with new_file(self.path, overwrite=True) as draft:
            save_file(tensors, draft, facts)

    def resume(self) -> None:
        with safe_open(self.path, "pt") as file:
            facts = file.metadata()
        for name, was in json.loads(facts["identity"]).items():
            if self.identity.get(name) != was:
                raise TutoriumError(
                    f"{self.path.parent} holds an unfinished run whose '{name}' was {was}, not "
                    f"{self.identity.get(name)}. Run it as before, or pass --overwrite to start again."
                )
        groups: dict[str, dict[str, torch.Tensor]] = {"best": {}}
        for key, value in load_file(self.path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self.tagger.load_state_dict(groups.pop("weights"), strict=False)
        self.tagger.manifest = Manifest.model_validate_json(facts["manifest"])
        self.step, self.best = int(facts["step"]), groups.pop("best")
        state = {int(index): moments for index, moments in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
