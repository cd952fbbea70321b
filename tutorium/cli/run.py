"""`tutorium run` and `tutorium init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tutorium
from tutorium.cli.common import Overwrite, stdout
from tutorium.progress import note

if TYPE_CHECKING:
    from tutorium.recipes.runner import Run

app = typer.Typer()


@app.command()
def run(
    recipe: Annotated[
        str, typer.Argument(help="A TOML file, or demo, experiments, paper or starter.")
    ] = "demo",
    out: Annotated[Path | None, typer.Option(help="The run's folder.", show_default="runs/RECIPE")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the recipe and show its steps.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Redo the steps that have changed.")] = False,
) -> None:
    """Run a recipe: import, simulate, train, evaluate and report. Finished steps are skipped."""
    result = tutorium.run(recipe, out, dry_run=dry_run, overwrite=overwrite)
    if dry_run:
        _show_plan(result)
    elif result.paused:
        note(f"Paused. {result.paused}")
    else:
        _show_results(result)


@app.command()
def init(
    out: Annotated[Path, typer.Argument(help="The recipe file to write.")] = Path("recipe.toml"),
    like: Annotated[str, typer.Option(help="A shipped recipe to copy instead.")] = "template",
    overwrite: Overwrite = False,
) -> None:
    """Write a commented recipe to edit."""
    note(f"Wrote {tutorium.init(out, like=like, overwrite=overwrite)}. Edit it, then: tutorium run {out}")


def _show_plan(result: "Run") -> None:
    stdout.print(result.recipe.description)
    for number, step in enumerate(result.recipe.steps.values(), 1):
        state = " (finished)" if step.name in result.finished else ""
        stdout.print(f"\n{number}. {step.name}{state}", style="bold")
        lines = [" ".join([step.do, *step.inputs, "->", str(step.out)])]
        lines += [f"{name} = {value}" for name, value in step.options.items()]
        lines += [f"on a vLLM of its own: {step.serve}"] if step.serve else []
        stdout.print("\n".join(f"   {line}" for line in lines), soft_wrap=True)
    if result.recipe.missing:
        stdout.print(f"\nNeeded before it can run: {', '.join(result.recipe.missing)}", soft_wrap=True)


def _show_results(result: "Run") -> None:
    from tutorium.evaluation.scores import Scores
    from tutorium.evaluation.tables import comparison_tables

    tables: dict[str, dict[str, Scores]] = {}  # scores stand side by side if they are on the same rooms
    for step in result.recipe.steps.values():
        if step.do == "simulate":
            stdout.print(tutorium.replay(step.out, codebook=step.options.get("codebook")))
        if step.do == "evaluate":
            rooms = repr([step.inputs, step.options.get("limit")])
            tables.setdefault(rooms, {})[step.name] = Scores.model_validate_json(step.out.read_bytes())
    for tutors in tables.values():
        stdout.print(comparison_tables(tutors))
    if result.report:
        note(f"The report is {result.report}")
