"""A recipe file, read and checked before anything runs."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import Field

from tutorium.datasets.exports import ABOUT as FORMS
from tutorium.datasets.rooms import STARTER, locate
from tutorium.datasets.splits import PARTS
from tutorium.errors import TutoriumError, suggest
from tutorium.files import StrPath
from tutorium.recipes.actions import ACTIONS, ROOMS, Action
from tutorium.settings import Settings, plain_names, read_toml
from tutorium.simulation.trial_settings import BUILT_IN

SHIPPED = Path(__file__).with_name("shipped")
# The settings that name a file, and those that name a folder or a model on the hub.
FILES = {"from", "labels", "topics", "personas", "prompts", "codebook", "validation_rooms", "predictions"}
FILES |= {"reviews", "human", "config"}
MODELS = {"model", "tutor_model", "student_model", "base", "judge", "arms", "ranker"}


def arm_parts(arm: str) -> tuple[str, ...]:
    """Any NAME=, then the model or file, then any @URL or :function."""
    parts = re.fullmatch(r"([\w.+-]+=)?(.*?)(@https?://.*|(?<=\.py):\w+)?", arm, re.S)
    assert parts
    return parts.groups("")


class Serve(Settings):
    """A vLLM that one step starts, and frees when it ends."""

    gpus: tuple[int, ...] = ()
    flags: tuple[str, ...] = ()


class RecipeFile(Settings):
    description: str = ""
    steps: dict[str, dict[str, Any]] = Field(min_length=1)
    report: dict[str, Any] = Field({})


@dataclass(frozen=True)
class Step:
    name: str
    do: str
    inputs: list[str]
    options: dict[str, Any]
    out: Path
    serve: Serve | None

    @property
    def action(self) -> Action:
        return ACTIONS[self.do]


class Recipe:
    """Its steps, with every reference and relative path resolved, for a run in `folder`."""

    def __init__(self, recipe: StrPath, folder: StrPath | None = None) -> None:
        shipped = {path.stem: path for path in SHIPPED.glob("*.toml")}
        self.path = Path(recipe) if Path(recipe).is_file() else shipped.get(str(recipe), Path(recipe))
        if not self.path.is_file():
            raise TutoriumError(
                f"There is no recipe {recipe}. Give a TOML file, or one of: {', '.join(sorted(shipped))}."
            )
        self.folder = Path(folder or Path("runs", self.path.stem))
        self.home = Path() if self.path.parent == SHIPPED else self.path.parent
        self.missing: list[str] = []  # the user's files that it names, and that aren't there
        self.steps: dict[str, Step] = {}
        table, where = read_toml(self.path), str(recipe)
        try:
            written = RecipeFile.of(**table)
            for name, fields in written.steps.items():
                where = f"{recipe}, step {name}"
                self.steps[name] = self._step(name, self._resolved(fields))
            where = f"{recipe}, report"
            self.description, self.report = written.description, self._resolved(written.report)
            for name in self.report.keys() - (known := {"from", "human", "title"}):
                raise TutoriumError(f"there is no setting '{name}'. {suggest(name, known)}")
            where = str(recipe)
            self._check_tests_are_unseen()
        except TutoriumError as error:
            raise TutoriumError(f"{where}: {error}") from None

    def _step(self, name: str, fields: dict[str, Any]) -> Step:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise TutoriumError(
                "a step's name is also a file's, so it may hold only letters, digits and dashes."
            )
        do = str(fields.pop("do", name)).lower()
        if do not in ACTIONS:
            raise TutoriumError(f"a step can't do '{do}'. {suggest(do, ACTIONS)}")
        action, inputs, serve = ACTIONS[do], fields.pop("from", []), fields.pop("serve", None)
        if action.reads != bool(inputs):
            raise TutoriumError(
                f"{do} needs `from`, to say what it reads." if action.reads else f"{do} takes no `from`."
            )
        if serve is not None and not (action.roles and isinstance(serve, dict)):
            raise TutoriumError("`serve` is a table, such as { gpus = [0, 1] }, for a step that runs agents.")
        if do == "export" and fields.get("as") not in FORMS:
            raise TutoriumError(f"export needs `as` to be one of: {', '.join(FORMS)}.")
        settings = action.settings_of(fields)
        if fields.keys() & {"sft", "dpo", "lora"}:
            from tutorium.training.configs import check_fields  # which loads TRL

            check_fields(settings)
        suffix = f".{fields['as']}" if fields.get("as") in ("csv", "xlsx", "parquet") else action.suffix
        inputs = inputs if isinstance(inputs, list) else [inputs]
        for step in self.steps.values():
            if str(step.out) in inputs and step.do in ("train", "evaluate"):
                raise TutoriumError(f"`from` takes rooms, and step {step.name} makes none.")
        return Step(
            name,
            do,
            inputs,
            fields,
            self.folder / (name + suffix),
            None if serve is None else Serve.of(**serve),
        )

    def _resolved(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(name, value) for name, value in plain_names(fields).items()}

    def _value(self, setting: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(setting, one) for one in value]
        if not isinstance(value, str) or setting not in FILES | MODELS:
            return value
        name, model, rest = arm_parts(value) if setting in ("arms", "judge") else ("", value, "")
        if not model or (setting == "arms" and model in BUILT_IN):
            return value
        found = self._path(model, on_disk=setting in FILES or model.endswith(".py"))
        return name + (f"./{found}" if setting == "arms" and found in BUILT_IN else found) + rest

    def _path(self, value: str, on_disk: bool) -> str:
        """What isn't known to be `on_disk` may be a name on the hub."""
        if value.startswith("starter:"):
            locate(value)  # to refuse a misspelt name
            return value
        if value.startswith("@"):
            return str(self._output(*value[1:].partition("/")[::2]))
        path = self.home / Path(value).expanduser()
        on_disk = on_disk or value.startswith((".", "/", "~"))
        if on_disk and not path.exists() and str(path) not in self.missing:
            self.missing.append(str(path))
        return str(path) if on_disk or path.exists() else value

    def _output(self, name: str, part: str) -> Path:
        if name not in self.steps:
            raise TutoriumError(
                f"no earlier step is named '{name}'. {suggest(name, self.steps) if self.steps else ''}"
            )
        step = self.steps[name]
        if step.do != "split":
            return step.out / part
        if part not in PARTS:
            raise TutoriumError(f"name a part of the split, as in @{name}/train. {suggest(part, PARTS)}")
        return step.out / (part + ROOMS)

    def _check_tests_are_unseen(self) -> None:
        learned = [
            lineage
            for step in self.steps.values()
            if step.do == "train"
            for rooms in filter(None, [*step.inputs, step.options.get("validation_rooms")])
            for lineage in self._lineages(rooms)
        ]
        for step in (step for step in self.steps.values() if step.do == "evaluate"):
            tested = [lineage for rooms in step.inputs for lineage in self._lineages(rooms)]
            for (source, parts), (other, other_parts) in product(tested, learned):
                if source == other and all(other_parts.get(cut, part) == part for cut, part in parts.items()):
                    raise TutoriumError(
                        f"step {step.name} tests on rooms from {source}, which are also trained on. Give each "
                        "its own part of one split."
                    )

    def _lineages(self, rooms: str) -> list[tuple[str, dict[str, str]]]:
        """Each file that these rooms come from, with the part that they fell in at every cut on the way."""
        path = Path(rooms).resolve()
        step = next((step for step in self.steps.values() if step.out.resolve() in (path, path.parent)), None)
        if not step or not step.inputs:
            return [(rooms if rooms in STARTER else str(path), {})]
        cut = {step.name: path.stem} if step.do == "split" else {}
        if "labels" in step.options:  # each label file takes its own rooms from a corpus
            cut = {"with labels": str(step.options["labels"])}
        return [(source, parts | cut) for rooms in step.inputs for source, parts in self._lineages(rooms)]
