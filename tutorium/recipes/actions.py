"""What a recipe's step can do. Each action is the public function of the command with that name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

import tutorium
from tutorium.datasets.reviews import review_file
from tutorium.errors import TutoriumError
from tutorium.files import write_text
from tutorium.models.folder import Role
from tutorium.settings import Settings

ROOMS, SCORES, COMPARISON = ".jsonl", ".scores.json", ".comparison.json"
SOME_FAILED = "some rooms failed. Run this again to retry them."


class PauseForReview(Exception):
    """The run waits for people. The message tells them what to do."""


class _Keywords(Settings):
    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class Action:
    call: Callable[..., Any]  # takes the inputs, the output, and the step's options with `overwrite`
    suffix: str  # of the output; none for a folder
    settings: str  # where its options are defined: a settings class, or a function with keywords
    others: tuple[str, ...] = ()  # the options that its function takes besides
    reads: bool = True  # whether it needs `from`
    roles: tuple[Role, ...] = ()  # whose models it uses
    grows: bool = False  # whether it checks a changed setting itself, and can add to its output

    def settings_of(self, options: dict[str, Any]) -> Any:
        defined = resolve_name(f"tutorium.{self.settings}")
        options = {name: value for name, value in options.items() if name not in self.others}
        if hasattr(defined, "of"):
            return defined.of(**options)
        parameters = inspect.signature(defined).parameters.values()
        keywords: dict[str, Any] = {
            p.name: (p.annotation, p.default) for p in parameters if p.kind == p.KEYWORD_ONLY
        }
        del keywords["overwrite"]
        return create_model("Keywords", __base__=_Keywords, **keywords).of(**options)


def _public(name: str) -> Callable[..., Any]:
    return lambda rooms, out, **options: getattr(tutorium, name)(rooms, out, **options)


def _simulate(rooms: list[str], out: Path, /, **options: Any) -> Any:
    return tutorium.simulate(out, **options)


def _export(rooms: list[str], out: Path, **options: Any) -> Any:
    return tutorium.export(rooms, options.pop("as"), out, **options)


def _evaluate(rooms: list[str], out: Path, overwrite: bool, **options: Any) -> None:
    _save(tutorium.evaluate(rooms, **options), out, overwrite)


def _compare(rooms: list[str], out: Path, /, **options: Any) -> None:
    _save(comparison := tutorium.compare(out, **options), out.with_suffix(COMPARISON), overwrite=True)
    if comparison.left_out:
        raise TutoriumError(SOME_FAILED)


def _review(rooms: list[str], out: Path, overwrite: bool, **options: Any) -> None:
    if len(rooms) > 1:
        raise TutoriumError("A review takes one room file. Join several with an import step first.")
    if not options.get("reviews") and not review_file(rooms[0]).exists():
        raise PauseForReview(f"Review the labels with `tutorium view {rooms[0]}`, then run this again.")
    tutorium.agreement(rooms[0], out=out, overwrite=overwrite, **options)


def _save(result: BaseModel, out: Path, overwrite: bool) -> None:
    write_text(out, result.model_dump_json(indent=1), overwrite)


BOTH: tuple[Role, ...] = ("tutor", "student")
ACTIONS = {
    "import": Action(_public("import_rooms"), ROOMS, "datasets.importers.job:ImportSettings", ("labels",)),
    "split": Action(_public("split"), "", "datasets.splits:split"),
    "filter": Action(_public("filter_rooms"), ROOMS, "datasets.conditions:Conditions"),
    "annotate": Action(
        _public("annotate"), ROOMS, "simulation.settings:AnnotateSettings", roles=("tutor",), grows=True
    ),
    "review": Action(_review, ROOMS, "evaluation.agreement:agreement"),
    "simulate": Action(
        _simulate,
        ROOMS,
        "simulation.settings:SimulateSettings",
        reads=False,
        roles=BOTH,
        grows=True,
    ),
    "train": Action(_public("train"), "", "training.settings:TrainSettings"),
    "evaluate": Action(
        _evaluate, SCORES, "evaluation.settings:EvaluateSettings", ("predictions",), roles=("tutor",)
    ),
    "compare": Action(
        _compare, ROOMS, "evaluation.comparison_settings:CompareSettings", reads=False, roles=BOTH, grows=True
    ),
    "pairs": Action(
        _public("pairs"), ROOMS, "evaluation.comparison_settings:PairsSettings", roles=BOTH, grows=True
    ),
    "export": Action(_export, ROOMS, "datasets.exports:ExportSettings", ("as",)),
}
