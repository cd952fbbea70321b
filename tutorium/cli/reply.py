"""`tutorium reply`: several candidates for a tutor's message, filtered and ranked."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tutorium
from tutorium.agents.replies.settings import RankerSettings, ReplyEvaluationSettings
from tutorium.agents.settings import AgentSettings
from tutorium.cli.common import CodebookFile, Config, Json, Overwrite, RoomFiles, RoomsOut, print_json, stdout
from tutorium.cli.options import with_flags
from tutorium.files import vacant
from tutorium.progress import note
from tutorium.simulation.reply_settings import ReplySettings

app = typer.Typer()
reply = typer.Typer(no_args_is_help=True, help="Write several tutor replies, filter them and rank them.")
app.add_typer(reply, name="reply")

RankerName = Annotated[str | None, typer.Option(help=AgentSettings.model_fields["ranker"].description)]


@reply.command()
@with_flags(
    ReplySettings, without=("student_model", "student_server", "temperature", "threshold", "protocol", "ray")
)
def generate(
    rooms: RoomFiles, out: RoomsOut, config: Config = None, overwrite: Overwrite = False, **options: Any
) -> None:
    """Write and rank replies to dialogues, and print the best. Run it again to resume."""
    summary = tutorium.generate_replies(rooms, out, config=config, overwrite=overwrite, **options)
    if out.exists():
        _print_picks(out, written_only=True)
    note(f"Wrote {summary.rooms:,} rooms to {out}. {summary.resumed:,} were there already.")
    for room, cause in summary.failed.items():
        note(f"Room {room} failed: {cause}. The same command will try it again.")
    if summary.failed:
        raise typer.Exit(1)


@reply.command()
def rank(
    rooms: RoomFiles,
    ranker: RankerName = None,
    out: Annotated[Path | None, typer.Option(help="Also write the rooms, with their replies ranked.")] = None,
    codebook: CodebookFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Filter and rank the replies that rooms hold, and print the best."""
    if out:
        vacant(out, overwrite)
    ranked = tutorium.rank_replies(rooms, ranker, codebook=codebook)
    if out:
        tutorium.write_rooms(ranked, out, overwrite=overwrite)
    _print_picks(ranked)


@reply.command()
@with_flags(RankerSettings)
def train(
    rooms: RoomFiles,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    config: Config = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Fit a ranker on rated replies, on rooms' feedback, or on a file of preference pairs."""
    ranker = tutorium.train_ranker(rooms, out, config=config, overwrite=overwrite, **options)
    note(f"Wrote the ranker {ranker.name} to {out}. It learned from {ranker.learned_from}.")
    if ranker.licences:
        note(f"That data is under {', '.join(ranker.licences)}, which may bind the ranker too.")


@reply.command()
@with_flags(ReplyEvaluationSettings)
def evaluate(
    rooms: RoomFiles, ranker: RankerName = None, json: Json = False, config: Config = None, **options: Any
) -> None:
    """Score a ranker's picks, or written replies. Rated replies with no --ranker are cross-validated."""
    from tutorium.evaluation.replies.tables import reply_tables

    evaluation = tutorium.evaluate_replies(rooms, ranker, config=config, **options)
    if json:
        print_json(evaluation)
    else:
        stdout.print(reply_tables(evaluation))


def _print_picks(rooms: Any, written_only: bool = False) -> None:
    from tutorium.simulation.replies import picks

    for moment, pick in picks(rooms, written_only=written_only):
        text = " ".join(pick.text.split()) if pick else ""
        print(moment.room.id, moment.at + 1, f"{pick.score:.3f}" if pick else "", text, sep="\t")
