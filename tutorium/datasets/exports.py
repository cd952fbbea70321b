"""`export`: rooms as training rows, as a sheet to correct, or as Parquet, each with its dataset card."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field
from pydantic_core import to_json

from tutorium.codebook import read_codebook
from tutorium.datasets.card import Card, card_path
from tutorium.datasets.examples import Example, examples
from tutorium.datasets.pairs import Pair, Pairing, pairs
from tutorium.datasets.rooms import Rooms, keep_apart, read_rooms
from tutorium.errors import TutoriumError, suggest
from tutorium.files import StrPath, new_file
from tutorium.models.folder import Role
from tutorium.models.model import GenerationError
from tutorium.progress import progress
from tutorium.prompts.prompts import DEFAULT_WINDOW, Prompts, read_templates
from tutorium.room import Room
from tutorium.settings import Settings, Several

Form = Literal["sft", "dpo", "sharegpt", "csv", "xlsx", "parquet"]

ROOMS_PER_ROW_GROUP = 1000
UNCUT = "Set `max_length=None` in its config, since by default it cuts a row at 1,024 tokens."
SHEET = "A message a row. `tutorium import` reads it back, with the cells that were corrected."
ABOUT = {
    "sft": f"Conversational `prompt` and `completion` rows for TRL's `SFTTrainer`. {UNCUT}",
    "dpo": f"Conversational `prompt`, `chosen` and `rejected` rows for TRL's `DPOTrainer`. {UNCUT}",
    "sharegpt": "ShareGPT rows: a `system` text, and `conversations` of one `human` and one `gpt` turn.",
    "csv": SHEET,
    "xlsx": SHEET,
    "parquet": "A room a row. `topic`, `students`, `messages` and `origin` are JSON.",
}
# The settings that shape the rows of each form for training.
SHAPED_BY = {
    "sft": ("role", "window", "codebook_in_prompt"),
    "sharegpt": ("role", "window", "codebook_in_prompt"),
    "dpo": ("pairs", "seed", "window", "codebook_in_prompt"),
}


class ExportSettings(Settings):
    role: Several[Role] = Field(("tutor",), min_length=1, description="tutor or student. Repeat for both.")
    pairs: Pairing = Field("hard", description="Which answers dpo rejects.")
    seed: int = Field(0, description="The seed of the rejected answers.")
    window: int = Field(DEFAULT_WINDOW, ge=256, description="The most tokens of a row, by estimate.")
    codebook_in_prompt: bool = Field(False, description="Put the codebook in each of the tutor's prompts.")
    codebook: Path | None = Field(None, description="A codebook file that replaces the shipped one.")
    prompts: Path | None = Field(None, description="A folder of templates that replace the shipped ones.")


@dataclass
class ExportSummary:
    out: Path
    card: Path
    rooms: int = 0
    rows: int = 0
    noted: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        wrote = f"Wrote {self.out} and {self.card.name}.\nRooms: {self.rooms:,}. Rows: {self.rows:,}."
        return "\n".join([wrote, *(f"{what}: {count:,}." for what, count in self.noted.items() if count)])


def export(
    rooms: Rooms, as_: str, out: StrPath, *, overwrite: bool = False, **settings: Any
) -> ExportSummary:
    """Write `out` and, beside it, its dataset card. The other keywords are the fields of `ExportSettings`."""
    if as_ not in get_args(Form):
        raise TutoriumError(f"There is no export '{as_}'. {suggest(as_, get_args(Form))}")
    if (named := Path(out).suffix.lower()[1:]) in ("csv", "xlsx", "parquet") and named != as_:
        raise TutoriumError(f"{out} would not open as {named}. Pass --as {named}, or give it another ending.")
    keep_apart(rooms, out)
    chosen = ExportSettings.of(**settings)
    codebook, templates = read_codebook(chosen.codebook), read_templates(chosen.prompts)
    summary, card = ExportSummary(Path(out), card_path(Path(out))), Card()
    with new_file(out, overwrite) as draft, new_file(summary.card, overwrite) as card_draft:
        watched = card.watch(_with_progress(read_rooms(rooms)))
        if as_ in SHAPED_BY:
            prompts = Prompts(codebook, templates, chosen.codebook_in_prompt, chosen.window)
            summary.rows = _write_lines(_training_rows(watched, as_, prompts, chosen, summary.noted), draft)
        elif as_ == "parquet":
            summary.rows = _write_parquet(watched, draft)
        else:
            from tutorium.datasets.spreadsheets import write_csv, write_workbook

            summary.rows = (
                write_csv(watched, draft) if as_ == "csv" else write_workbook(watched, draft, codebook)
            )
        summary.rooms = card.counts["rooms"]
        if not summary.rooms:
            raise TutoriumError("There are no rooms to export. Check the room file.")
        if not summary.rows:
            maker = "pairs" if as_ == "dpo" and chosen.pairs == "outcome" else "annotate"
            raise TutoriumError(f"These rooms give no {as_} rows. First run `tutorium {maker}` on them.")
        used = {name: to_json(getattr(chosen, name)).decode() for name in SHAPED_BY.get(as_, ())}
        used |= {"codebook": codebook.version} if used else {}
        card_draft.write_text(card.render(summary.out.name, ABOUT[as_], summary.rows, used), encoding="utf-8")
    return summary


def _with_progress(rooms: Iterable[Room]) -> Iterator[Room]:
    with progress("Exporting", None) as advance:
        for room in rooms:
            yield room
            advance()


def _training_rows(
    rooms: Iterable[Room], form: str, prompts: Prompts, chosen: ExportSettings, noted: Counter[str]
) -> Iterator[dict[str, Any]]:
    for room in rooms:
        made: Iterable[Example | Pair] = examples(room, prompts, chosen.role)
        if form == "dpo":
            made = pairs(room, prompts, chosen.pairs, chosen.seed)
        last = None
        try:
            for each in made:
                last = max(each.at, last or 0)
                yield _sharegpt(each.row()) if form == "sharegpt" else each.row()
            if last is not None:
                shortened = prompts.start("tutor", room, last + 1) > 0
                noted["Rooms whose later rows leave out early messages, to fit --window"] += shortened
        except GenerationError as error:
            raise TutoriumError(f"Room {room.id}: {error}. Raise --window.") from None
        noted["Rooms with no labels to make a row of"] += last is None


def _sharegpt(row: dict[str, Any]) -> dict[str, Any]:
    """The whole transcript is one turn, so turns alternate however many students speak."""
    system, user, answer = (message["content"] for message in row["prompt"] + row["completion"])
    return {
        "system": system,
        "conversations": [{"from": "human", "value": user}, {"from": "gpt", "value": answer}],
    }


def _write_lines(rows: Iterable[dict[str, Any]], path: Path) -> int:
    count = 0
    with path.open("wb") as file:
        for row in rows:
            file.write(to_json(row) + b"\n")
            count += 1
    return count


def _write_parquet(rooms: Iterator[Room], path: Path) -> int:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    nested = ("topic", "students", "messages", "origin")
    schema = pa.schema({"format": pa.int64(), "id": pa.string()} | dict.fromkeys(nested, pa.json_()))
    rows = (row | {key: to_json(row[key]).decode() for key in nested} for row in map(Room.to_dict, rooms))
    count = 0
    with ParquetWriter(path, schema, compression="zstd") as writer:
        while group := list(islice(rows, ROOMS_PER_ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))
            count += len(group)
    return count
