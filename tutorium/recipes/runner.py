"""Running a recipe's steps in order, skipping those that are finished."""

import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tutorium
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, new_file, sole_writer, vacant
from tutorium.progress import note
from tutorium.recipes.actions import ROOMS, SOME_FAILED, PauseForReview
from tutorium.recipes.ledger import Ledger
from tutorium.recipes.recipe import SHIPPED, Recipe, Step


@dataclass
class Run:
    recipe: Recipe
    finished: list[str] = field(default_factory=list)  # the names of steps
    paused: str | None = None  # what people must do before it can go on
    report: Path | None = None


def run(
    recipe: StrPath = "demo", out: StrPath | None = None, *, dry_run: bool = False, overwrite: bool = False
) -> Run:
    """Run a recipe file, or a shipped recipe by name, in the folder `out`: by default runs/NAME.

    A step whose settings or inputs have changed since it ran is refused, unless `overwrite` has it redone.
    """
    result = Run(plan := Recipe(recipe, out))
    if dry_run:
        ledger = Ledger(plan.folder)
        result.finished = [
            step.name for step in plan.steps.values() if ledger.is_finished(step) and not ledger.changed(step)
        ]
        return result
    if plan.missing:
        raise TutoriumError(f"{recipe} needs {', '.join(plan.missing)}, which can't be found.")
    with sole_writer(plan.folder):
        ledger = Ledger(plan.folder)
        if not ledger.entries:
            vacant(plan.folder, overwrite)
        for number, step in enumerate(plan.steps.values(), 1):
            heading = f"[{number}/{len(plan.steps)}] {step.name}"
            try:
                _run_step(step, ledger, heading, overwrite)
            except PauseForReview as pause:
                result.paused = str(pause)
                return result
            except TutoriumError as error:
                raise TutoriumError(f"Step {step.name}: {error}") from None
            result.finished.append(step.name)
        result.report = _report(plan)
    return result


def init(out: StrPath = "recipe.toml", *, like: str = "template", overwrite: bool = False) -> Path:
    """Write a commented recipe to edit: the template, or a copy of the shipped recipe named `like`."""
    source = SHIPPED.with_name("template.toml") if like == "template" else Recipe(like).path
    with new_file(out, overwrite) as draft:
        shutil.copyfile(source, draft)
    return Path(out)


def _run_step(step: Step, ledger: Ledger, heading: str, overwrite: bool) -> None:
    changed = ledger.changed(step) if step.out.exists() else []
    if ledger.is_finished(step) and not changed:
        note(f"{heading}: finished before")
        return
    redo = bool(changed) and not (step.action.grows and changed == ["rooms"])
    if redo and not overwrite:
        what = "input" if changed[0] == "from" else changed[0]
        raise TutoriumError(
            f"its {what} has changed since it ran. Pass --overwrite to redo what has changed, or another --out."
        )
    if step.name not in ledger.entries:
        redo = overwrite
        vacant(step.out, overwrite)
    elif not step.action.grows and not (step.out / "checkpoints").exists():
        redo = True  # whatever is there was left by this step, just before a crash
    note(f"{heading}: {step.do}")
    if redo and step.out.is_file():
        step.out.unlink()  # or a crash now would leave the old output to be resumed under the new record
    ledger.note(step, finished=False)
    started = time.monotonic()
    with ExitStack() as server:
        options = step.options | {"overwrite": redo}
        if step.serve:
            log = step.out.with_name(f"{step.name}.vllm.log")
            options["server"] = server.enter_context(
                tutorium.serving(_models(step), step.serve.flags, step.serve.gpus, log=log)
            )
        summary = step.action.call(step.inputs, step.out, **options)
    if summary is not None:
        note(str(summary))
    if getattr(summary, "failed", None):
        raise TutoriumError(SOME_FAILED)
    ledger.note(step, finished=True)
    note(f"{heading}: {time.monotonic() - started:.0f} s\n")


def _models(step: Step) -> list[str]:
    settings = step.action.settings_of(step.options)
    named = [
        getattr(settings, f"{role}_model") or settings.model or settings.default_model(role)
        for role in step.action.roles
    ]
    return list(dict.fromkeys(named))


def _report(plan: Recipe) -> Path | None:
    """On the rooms that the run made or labelled or, if there are none, the last that it touched."""
    options: dict[str, Any] = dict(plan.report)
    steps = [step for step in plan.steps.values() if step.do != "export"]
    options["codebook"] = next(filter(None, (step.options.get("codebook") for step in steps)), None)
    made = [[step.out] for step in steps if step.do in ("simulate", "annotate")]
    touched = [[step.out] if step.out.suffix == ROOMS else step.inputs for step in steps]
    rooms = options.pop("from", None) or next(reversed(made or touched), None)
    out = plan.folder / "report.html"
    return tutorium.report(rooms, out, run=plan.folder, overwrite=True, **options) if rooms else None
