"""Transcript tables: a message a row, with at least a speaker and a text."""

from collections.abc import Iterator
from itertools import groupby
from unicodedata import normalize

from tutorium.datasets.grids import DateCell
from tutorium.datasets.importers.job import ImportSettings, Job
from tutorium.datasets.importers.speakers import new_message, new_room, role_of
from tutorium.datasets.importers.talkmoves import label_moves, tag_columns, talkmoves_origin
from tutorium.datasets.importers.verdicts import typed_judgment
from tutorium.datasets.sheet import COLUMN, LABEL, VERDICT
from tutorium.datasets.tables import Headers, Row, Table, header_key
from tutorium.errors import TutoriumError, suggest
from tutorium.room import Message, Origin, Room, Topic

REQUIRED = ("speaker", "text")
_USUAL = {
    "speaker": """speaker speaker_name name author sender from participant participant_name username user
        student_name full_name display_name first_name student who person speaker_id participant_id user_id
        student_id origin role""",
    "surname": "last_name surname family_name",
    "text": """text original_text message message_text utterance sentence content transcript transcription
        body chat msg speech said comment post dialogue talk response""",
    "room": """room room_id conversation_id dialogue_id dialog_id chat_id conversation dialogue dialog
        discussion discussion_id group_id group group_name group_no group_number team_id team team_name
        team_no team_number room_name room_no room_number breakout_room thread_id thread channel""",
    "session": "session session_id lesson lesson_id meeting meeting_id",
    "role": "role speaker_role speaker_type user_type",
    "time": "time timestamp start_time start datetime sent_at created_at date",
    "topic": "topic",
}
HEADERS = {name: usual.split() for name, usual in _USUAL.items()}
CLASSES = {"class", "classid", "period", "section", "cohort"}
LABELS = {"act", "dialogueact", "label", "labels", "tag", "code", "move", "talkmove", "category"}


def headers_for(settings: ImportSettings) -> Headers:
    """The usual names, except where a flag gives another. Those come first, and so have first choice."""
    given = _given_columns(settings)
    return {name: [header] for name, header in given.items()} | {
        name: usual for name, usual in HEADERS.items() if name not in given
    }


def read_transcript_table(table: Table, name: str, job: Job) -> Iterator[Room]:
    """Its rooms, in the order of their first rows. `name` is the id of a table that is one room."""
    keyed = {header_key(header): header for header in table.header}
    for header in (*_given_columns(job.settings).values(), *job.settings.label_column):
        if header_key(header) not in keyed:
            raise TutoriumError(f"{table.where} has no column '{header}'. {suggest(header, table.header)}")
    labels = {
        header: header.lower().replace(" ", "_") for header in table.others if header_key(header) in LABELS
    }
    labels |= {header: header.removeprefix(LABEL) for header in table.others if header.startswith(LABEL)}
    labels |= {keyed[header_key(header)]: header for header in job.settings.label_column}
    if {"stage", "issue", "intervene"} <= set(keyed):
        table.column |= {field: keyed[key] for field in VERDICT if (key := header_key(field)) in keyed}
    elif {"stage", "issue"} <= set(keyed):
        job.note("Tables whose stage and issue make no judgments, for want of a column 'intervene'")
    tags = tag_columns(table)
    for id, rows in _rooms(table, name, job).items():
        messages = list(_messages(rows, table, labels, job))
        if tags:
            label_moves(messages, tags, job)
        topic = next(filter(None, (table.get(row, "topic") for row in rows)), "")
        origin = talkmoves_origin() if tags else Origin(source="table")
        yield new_room(table.where, id, messages, Topic(text=topic), origin)


def _given_columns(settings: ImportSettings) -> dict[str, str]:
    given = {
        name: getattr(settings, f"{name}_column") for name in ("speaker", "text", "room", "role", "time")
    }
    return {name: header for name, header in given.items() if header}


def _rooms(table: Table, name: str, job: Job) -> dict[str, list[Row]]:
    """Rows by room. An empty cell continues the one above it, as people leave it in a spreadsheet."""
    fields: list[str] = [field for field in ("room", "session") if field in table.column]
    if "room" in fields and (header := _classes(table)):
        table.column["class"] = header
        fields.append("class")
    if not fields and len({table.get(row, "topic") for row in table.rows} - {""}) > 1:
        fields = ["topic"]
    grouped: dict[tuple[str, ...], list[Row]] = {}
    key = ("",) * len(fields)
    spelling: dict[tuple[str, ...], tuple[str, ...]] = {}  # "red" is the group that was first typed "Red"
    for row in table.rows:
        key = tuple(table.get(row, field) or above for field, above in zip(fields, key, strict=True))
        if not table.get(row, "text"):
            job.skip("with no text")
            continue
        job.note("Rows with no room, put in the room above", bool(fields) and not table.get(row, fields[0]))
        key = spelling.setdefault(tuple(normalize("NFKC", part).casefold() for part in key), key)
        grouped.setdefault(key, []).append(row)
    if fields == ["topic"]:
        return {f"{name}/{number}": rows for number, rows in enumerate(grouped.values(), 1)}
    # The session and class are part of the id only where the group alone doesn't tell the rooms apart.
    parts = next(n for n in (1, 2, 3) if len({key[:n] for key in grouped}) == len(grouped))
    return {"/".join(key[:parts]) or name: rows for key, rows in grouped.items()}


def _classes(table: Table) -> str | None:
    """The header of the school classes, each of which may have a group 1. Labels so headed come and go."""
    header = next((header for header in table.others if header_key(header) in CLASSES), None)
    runs = [name for name, _ in groupby(row.cells[header] for row in table.rows if header in row.cells)]
    return header if len(runs) == len(set(runs)) else None


def _full_name(table: Table, row: Row) -> str:
    name, surname = table.get(row, "speaker"), table.get(row, "surname")
    return name if surname in name.split() else f"{name} {surname}".strip()


def _messages(rows: list[Row], table: Table, labels: dict[str, str], job: Job) -> Iterator[Message]:
    kept = [header for header in table.others if header not in labels]
    kept += [table.column[field] for field in ("session", "class") if {"room", field} <= set(table.column)]
    roles: dict[str, str] = {}  # people often state a speaker's role only once
    speaker = stated = ""
    for row in rows:
        where, text = f"{table.where}, row {row.number}", table.get(row, "text")
        if table.get(row, "speaker") or table.get(row, "role") not in ("", stated):
            speaker = _full_name(table, row) or table.get(row, "role")
            stated = roles[speaker] = table.get(row, "role") or roles.get(speaker, "")
        else:
            job.note("Rows with no speaker, given to the speaker above")
        if isinstance(text, DateCell):
            job.note("Texts that the spreadsheet had turned into dates, perhaps from fractions")
        columns = {header.removeprefix(COLUMN): row.cells[header] for header in kept if header in row.cells}
        role = role_of(stated, job.settings.tutor)
        if stated and not role:
            columns[table.column["role"]] = stated
            job.note("Rows whose role is not known as a student's or a tutor's (see --tutor)")
        message = new_message(
            where,
            speaker,
            text,
            job,
            role,
            time=table.get(row, "time") or None,
            labels={label: row.cells[header] for header, label in labels.items() if header in row.cells},
            columns=columns,
        )
        if "stage" in table.column:
            typed = {field: table.get(row, field) for field in VERDICT}
            message.judgment = typed_judgment(typed, message, job.settings.person, where, job.codebook)
        yield message
