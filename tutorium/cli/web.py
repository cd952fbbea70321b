"""`view`, `report` and `agreement`: seeing rooms, and people's review of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tutorium
from tutorium.cli.common import CodebookFile, Json, Overwrite, RoomFile, RoomFiles, print_json, stdout
from tutorium.progress import note

if TYPE_CHECKING:
    from tutorium.evaluation.agreement import Agreement

app = typer.Typer()


@app.command()
def view(
    rooms: RoomFiles,
    port: Annotated[int | None, typer.Option(help="The port on 127.0.0.1. By default, a free one.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    reviews: Annotated[
        Path | None, typer.Option(help="Where to save reviews. By default, beside each room file.")
    ] = None,
    codebook: CodebookFile = None,
) -> None:
    """Read, replay, compare and review rooms in the browser."""
    tutorium.view(rooms, port=port, browser=browser, reviews=reviews, codebook=codebook)


@app.command()
def report(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    human: Annotated[
        str | None, typer.Option(metavar="ROOMS", help="Human rooms to set beside these.")
    ] = None,
    run: Annotated[Path | None, typer.Option(help="A run's folder, for its losses and scores.")] = None,
    title: Annotated[str | None, typer.Option(help="The heading of the page.")] = None,
    codebook: CodebookFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file about a corpus or a run, which works offline."""
    tutorium.report(rooms, out, human=human, run=run, title=title, codebook=codebook, overwrite=overwrite)
    note(f"Wrote {out}")


@app.command()
def agreement(
    rooms: RoomFile,
    reviews: Annotated[
        list[Path] | None, typer.Option(help="A review file, if not the one beside ROOMS. Repeat for more.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the corrected corpus here.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Measure how far reviewers accept the judgments and agree, and write the corrected corpus."""
    result = tutorium.agreement(rooms, reviews=reviews, out=out, overwrite=overwrite)
    if json:
        print_json(result)
    else:
        _print_agreement(result)
    if out:
        note(f"Wrote {out}")


def _print_agreement(result: "Agreement") -> None:
    from tutorium.evaluation.tables import ABSENT, table

    reviewers = ", ".join(f"{name} ({count})" for name, count in result.reviewers.items())
    stdout.print(
        f"Messages reviewed: {result.reviewed}, by {reviewers}. Judgments in all: {result.judgments}."
    )
    stdout.print("Outcome: " + ", ".join(f"{count} {name}" for name, count in result.outcomes.items()) + ".")
    if result.stale:
        stdout.print(f"Decisions left out because their rooms have changed or gone: {result.stale}.")
    if valid := [
        (row.of, row.judgments, f"{row.ratio:.1%}", f"{row.low:.1%} to {row.high:.1%}")
        for row in result.valid
    ]:
        stdout.print(table("", ("valid ratio of", "judgments", "valid", "95% interval"), valid))
    kappas = []
    for each in result.kappas:
        names = each.reviewers if len(each.reviewers) > 1 else [*each.reviewers, "the corpus"]
        figures = (each.stage, each.issue, each.intervene, each.valid)
        cells = [ABSENT if figure is None else f"{figure:.2f}" for figure in figures]
        kappas.append((each.kind.title() + ", blind" * each.blind, ", ".join(names), each.messages, *cells))
    if kappas:
        stdout.print(table("", ("κ", "between", "messages", "stage", "issue", "intervene", "valid"), kappas))
