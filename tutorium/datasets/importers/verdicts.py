"""Judgments that come from outside: typed into a table's cells, or kept in a file apart from the chats."""

import filecmp
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from tutorium.codebook import NONE, SPEAK, WAIT, Codebook
from tutorium.datasets.importers.job import Job
from tutorium.datasets.records import read_records
from tutorium.datasets.rooms import STARTER, locate
from tutorium.datasets.sheet import VERDICT
from tutorium.errors import TutoriumError, explain, suggest
from tutorium.files import StrPath, read_text
from tutorium.room import Alternative, Judgment, Message, Room

ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x", SPEAK), True)
ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "", WAIT), False)


class Labelling(NamedTuple):
    where: str
    judgments: list[Judgment | None]  # one for each student message
    labels: str  # who made them, as `origin.labels` puts it


def typed_judgment(
    cells: dict[str, str], message: Message, by: str | None, where: str, codebook: Codebook
) -> Judgment | None:
    """The judgment in a row's cells. A stage, issue or trigger may be given by its id or its name."""
    if not any(cells[name] for name in VERDICT[:-1]):
        return None
    if message.role != "student":
        raise TutoriumError(f"{where}: only a student's message takes a judgment. Move it to that row.")
    issue = None
    if cells["issue"].casefold() not in ("", NONE):
        issue = _chosen("issue", cells["issue"], codebook.issue, where)
    if cells["stage"] or issue is None:
        stage = _chosen("stage", cells["stage"], codebook.stage, where)
    else:
        stage = codebook.stage_of[issue].id
    trigger = _chosen("trigger", cells["trigger"], codebook.trigger, where) if cells["trigger"] else None
    if (intervene := ANSWERS.get(cells["intervene"].casefold())) is None:
        raise TutoriumError(f"{where}: intervene is '{cells['intervene']}'. Write yes or no.")
    if intervene and issue is None:
        raise TutoriumError(f"{where}: intervene is yes, but there is no issue. Name one, or write no.")
    if fault := codebook.fault(stage, issue, trigger):
        raise TutoriumError(f"{where}: {fault}. Change the stage or the issue.")
    said = {"why": cells["why"] or None, "feedback": cells["feedback"] or None}
    by = cells["labelled by"] or by
    return Judgment(stage=stage, issue=issue, intervene=intervene, trigger=trigger, by=by, **said)


def replace_judgment(message: Message, new: Judgment, labels: str | None) -> None:
    """Put a judgment in place, and keep the old one. `labels` says who made that, if it doesn't itself."""
    if old := message.judgment:
        fields = old.model_dump(exclude_defaults=True, exclude={"alternatives"})
        replaced = Alternative(**fields | {"kind": "replaced", "by": old.by or labels})
        new.alternatives = [*old.alternatives, replaced, *new.alternatives]
    message.judgment, message.unjudged = new, None


def read_labellings(sources: Iterable[StrPath], job: Job) -> dict[str, Labelling]:
    """Stand-off judgments, by room id."""
    labellings: dict[str, Labelling] = {}
    for source in sources:
        path = locate(source)
        ours = any(filecmp.cmp(path, locate(name), shallow=False) for name in STARTER)
        labels = "model-labelled" if ours else job.settings.person or f"unstated, from {path.name}"
        for where, record in read_records(read_text(path), source):
            if not (
                isinstance(record, dict) and "id" in record and isinstance(record.get("judgments"), list)
            ):
                raise TutoriumError(
                    f'{where}: these are not labels. Write {{"id": ..., "judgments": [...]}}.'
                )
            if (id := str(record["id"])) in labellings:
                raise TutoriumError(
                    f"{where}: room {id} is also labelled in {labellings[id].where}. Keep one."
                )
            judgments = [
                None if fields is None else _stored(fields, f"{where}, judgment {number}", job.codebook)
                for number, fields in enumerate(record["judgments"], 1)
            ]
            labellings[id] = Labelling(where, judgments, str(record.get("labels") or labels))
    return labellings


def join_labels(rooms: Iterable[Room], labellings: dict[str, Labelling], job: Job) -> Iterator[Room]:
    """The rooms that have labels, with them."""
    unused = set(labellings)
    for room in rooms:
        if room.id not in unused:
            job.note("Rooms left out because --labels has no labels for them")
            continue
        unused.remove(room.id)
        where, judgments, labels = labellings[room.id]
        if len(judgments) != room.turns:
            raise TutoriumError(
                f"{where}: there are {len(judgments)} judgments, and room {room.id} has {room.turns} student "
                "messages. Give one for each, with null where there is none."
            )
        students = (message for message in room.messages if message.role == "student")
        for message, judgment in zip(students, judgments, strict=True):
            if judgment:
                replace_judgment(message, judgment, room.origin.labels)
            elif message.judgment:
                message.judgment.by = message.judgment.by or room.origin.labels
        room.origin.labels, room.origin.codebook = labels, job.codebook.version
        yield room
    if len(unused) == len(labellings):
        raise TutoriumError("No room has an id that --labels names. Check that the files belong together.")
    job.note("Labelled rooms that the files do not hold", len(unused))


def _stored(fields: Any, where: str, codebook: Codebook) -> Judgment:
    try:
        judgment = Judgment.model_validate(fields)
    except ValidationError as error:
        raise TutoriumError(f"{where}: {explain(error)}.") from None
    if fault := codebook.fault(judgment.stage, judgment.issue, judgment.trigger):
        raise TutoriumError(f"{where}: {fault}. Correct it, or pass the labels' own --codebook.")
    return judgment


def _chosen(kind: str, typed: str, entries: dict[Any, Any], where: str) -> Any:
    plain = typed.casefold().replace(",", ".")  # many spreadsheets write 2.4 as 2,4
    for id, entry in entries.items():
        name = getattr(entry, "name", entry.word)
        if plain in (str(id).casefold(), f"{id}.0", name.casefold(), f"{id} {name}".casefold()):
            return id
    cause = f"the codebook has no {kind} '{typed}'" if typed else f"the {kind} is empty"
    raise TutoriumError(f"{where}: {cause}. {suggest(typed, map(str, entries))}")
