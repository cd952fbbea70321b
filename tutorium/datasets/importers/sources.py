"""`import_rooms`: find the files, tell each one's kind from its content, and write the rooms."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tutorium.codebook import read_codebook
from tutorium.datasets.grids import is_workbook
from tutorium.datasets.importers.chats import read_chats
from tutorium.datasets.importers.corrections import is_exported, read_exported
from tutorium.datasets.importers.delidata import is_delidata, read_delidata
from tutorium.datasets.importers.job import ImportSettings, ImportSummary, Job, NoDiscussion
from tutorium.datasets.importers.pseudonyms import identifies, name_words, pseudonymized
from tutorium.datasets.importers.table import REQUIRED, headers_for, read_transcript_table
from tutorium.datasets.importers.transcripts import is_captions, read_transcript
from tutorium.datasets.importers.verdicts import join_labels, read_labellings
from tutorium.datasets.records import is_json
from tutorium.datasets.rooms import keep_apart, locate, write_rooms
from tutorium.datasets.tables import SUFFIXES, is_table, read_tables
from tutorium.errors import TutoriumError
from tutorium.files import Paths, StrPath, listed, read_text, vacant
from tutorium.progress import progress
from tutorium.room import Room

TEXT_SUFFIXES = {".txt", ".vtt", ".srt", ".json", ".jsonl"}
_LITTER = re.compile(r"\.|~\$|__MACOSX$|Thumbs\.db$|desktop\.ini$")  # what systems and Excel leave in folders
_ABOUT = re.compile(r"(readme|licen[cs]e|citation|changelog)\b|.*\.card\.md$", re.I)


def import_rooms(
    sources: Paths,
    out: StrPath,
    *,
    labels: Paths | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> ImportSummary:
    """Make rooms of files and folders. With `labels`, only the rooms that those files label are written.

    The other keywords are the fields of `ImportSettings`.
    """
    chosen = ImportSettings.of(**settings)
    job = Job(chosen, read_codebook(chosen.codebook))
    label_files = listed(labels)
    labellings = read_labellings(label_files, job)
    sources = listed(sources)
    keep_apart([*sources, *label_files], out)
    if Path(out).suffix.lower() in SUFFIXES:
        raise TutoriumError(
            f"Rooms are JSON Lines, so name {out} with .jsonl. `tutorium export` makes tables."
        )
    ours = {path.resolve() for path in (vacant(out, overwrite), *map(locate, label_files))}
    files = _files(sources, ours, job)
    # A first reading, whose account is thrown away, finds everyone's name.
    names = name_words(_read_files(files, Job(chosen, job.codebook)) if chosen.pseudonymize else ())
    rooms = _read_files(files, job)
    if label_files:
        rooms = join_labels(rooms, labellings, job)
    write_rooms(_finished(rooms, names, job), out, overwrite=overwrite)
    return job.summary


def read_file(path: Path, job: Job) -> Iterator[Room]:
    text = "" if is_workbook(path) else read_text(path)
    if is_json(text) or path.suffix.lower() in (".json", ".jsonl"):
        yield from read_chats(text, path, job)
    elif is_captions(text):
        yield read_transcript(text, path, job)
    elif tables := read_tables(path, headers_for(job.settings), REQUIRED, job.summary.skipped, text):
        for table in tables:
            job.summary.skipped.update(table.skipped)
            if is_delidata(table):
                yield from read_delidata(table, job)
            elif is_exported(table):
                yield from read_exported(table, job)
            else:
                name = f"{path.stem}/{table.sheet}" if len(tables) > 1 else path.stem
                yield from read_transcript_table(table, name, job)
    elif is_table(path):
        speaker, said = job.settings.speaker_column or "speaker", job.settings.text_column or "text"
        raise TutoriumError(
            f"{path} has no header row with a '{speaker}' and a '{said}' column. "
            "Add one, or name its columns with --speaker-column and --text-column."
        )
    else:
        yield read_transcript(text, path, job)


def _files(sources: list[StrPath], ours: set[Path], job: Job) -> dict[Path, bool]:
    """Each file once, and whether it was named rather than found in a folder."""
    files: dict[Path, tuple[Path, bool]] = {}
    for source in map(locate, sources):
        if not source.is_dir():
            files[source.resolve()] = source, True
            continue
        for path in sorted(source.rglob("*")):
            if not path.is_file() or any(map(_LITTER.match, path.relative_to(source).parts)):
                continue
            if _ABOUT.match(path.name) or _is_media(path):
                job.summary.skipped_files.append(path.name)
            elif path.resolve() not in ours:
                files.setdefault(path.resolve(), (path, False))
    return dict(files.values())


def _is_media(path: Path) -> bool:
    """A recording, a picture, slides or the like, such as lie beside a meeting's transcript."""
    if path.suffix.lower() in SUFFIXES | TEXT_SUFFIXES:
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    return start.startswith(b"%PDF") or (b"\0" in start and not start.startswith(codecs.BOM_UTF16_LE))


def _read_files(files: dict[Path, bool], job: Job) -> Iterator[Room]:
    ids: dict[str, int] = {}
    with progress("Importing", len(files)) as advance:
        for path, named in files.items():
            try:
                for room in read_file(path, job):
                    if room.id in ids:  # such as group 1 of two classes, or a chat.txt in each folder
                        job.note("Rooms given a longer id because theirs was taken")
                        room.id = f"{path.parent.name if room.id == path.stem else path.stem}/{room.id}"
                    room.id = _unused(room.id, ids)
                    yield room
                job.summary.files += 1
            except NoDiscussion:
                if named:
                    raise
                job.summary.skipped_files.append(path.name)
            advance()


def _finished(rooms: Iterable[Room], names: frozenset[str], job: Job) -> Iterator[Room]:
    summary = job.summary
    ids: dict[str, int] = {}
    for room in rooms:
        room.topic.text = room.topic.text or job.settings.topic or ""
        job.note("Rooms with no topic (see --topic)", not room.topic.text)
        summary.rooms += 1
        summary.student_messages += room.turns
        summary.tutor_messages += len(room.messages) - room.turns
        summary.judgments += sum(1 for _ in room.judged())
        summary.tutors.update(message.speaker for message in room.messages if message.role == "tutor")
        if job.settings.pseudonymize:
            for column in sorted({name for message in room.messages for name in message.columns}):
                fate = "was dropped, since it identifies people" if identifies(column) else "was kept"
                job.note(f"Rooms whose column '{column}' {fate}")
            room = pseudonymized(room, names)
            room.id = _unused(room.id, ids)
        yield room
    if not summary.rooms:
        skipped = "".join(f" Rows skipped, {cause}: {rows}." for cause, rows in (+summary.skipped).items())
        raise TutoriumError(f"The files hold no messages.{skipped} Check that they are the right ones.")
    if job.settings.tutor and not summary.tutor_messages:
        raise TutoriumError(
            f"No speaker or role is called '{job.settings.tutor[0]}'. Give --tutor the whole name, as it "
            "stands in the file."
        )


def _unused(id: str, ids: dict[str, int]) -> str:
    """The id, numbered if need be. `ids` holds the last number given to each."""
    free = id
    while free in ids:
        ids[id] += 1
        free = f"{id} ({ids[id]})"
    ids[free] = 1
    return free
