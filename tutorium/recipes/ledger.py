"""Which steps of a run are finished, and with what settings and inputs."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tutorium.datasets.reviews import review_file
from tutorium.files import write_text
from tutorium.models.loading import ModelSettings
from tutorium.recipes.recipe import FILES, MODELS, Step, arm_parts

# Where and how fast a step runs makes no difference to what it makes.
INCIDENTAL = (ModelSettings.model_fields.keys() - MODELS - {"dtype"}) | {"ray"}


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "steps.json"
        self.entries: dict[str, Any] = json.loads(self.path.read_bytes()) if self.path.exists() else {}

    def changed(self, step: Step) -> list[str]:
        """The settings and inputs that differ from when the step was started."""
        now = _record(step)
        before = self.entries.get(step.name, {}).get("record", now)
        return sorted(name for name in before | now if before.get(name) != now.get(name))

    def is_finished(self, step: Step) -> bool:
        return self.entries.get(step.name, {}).get("finished", False) and step.out.exists()

    def note(self, step: Step, finished: bool) -> None:
        self.entries[step.name] = {"record": _record(step), "finished": finished}
        write_text(self.path, json.dumps(self.entries, indent=1), overwrite=True)


def _record(step: Step) -> dict[str, Any]:
    stated = {"do": step.do, "from": step.inputs, **step.options}
    if step.do == "review":
        stated.setdefault("reviews", str(review_file(step.inputs[0])))
    return {
        name: _content(value) if name in FILES | MODELS else json.loads(json.dumps(value, default=str))
        for name, value in stated.items()
        if name not in INCIDENTAL
    }


def _content(value: Any) -> Any:
    """Files are known by what they hold, so a run can be moved, and an edited input is noticed."""
    if isinstance(value, list):
        return [_content(one) for one in value]
    name, model, rest = ("", value, "") if Path(value).exists() else arm_parts(value)
    if not model or not (path := Path(model)).exists():  # a name on the hub
        return value
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.suffix == ".safetensors" and not file.name.startswith("adapter"):  # too large to read
            digest.update(f"{file.stat().st_size} {file.stat().st_mtime}".encode())
        elif file.is_file():
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return name + digest.hexdigest()[:12] + rest
