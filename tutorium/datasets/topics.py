"""Topic files: plain lists, argument lists, tables and JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tutorium.datasets.records import is_json, read_records
from tutorium.datasets.tables import Table, first_column, header_key, is_table, read_tables
from tutorium.errors import TutoriumError, explain, suggest
from tutorium.files import StrPath, existing, read_text
from tutorium.progress import note
from tutorium.room import Topic

SHIPPED = Path(__file__).with_name("topics.jsonl")
KINDS = ("debate", "problem", "planning")
SIDES = ("for", "against")
HEADERS = {
    "text": ("text", "topic", "topics", "question", "questions", "prompt", "motion", "task", "problem"),
    "answer": ("answer", "answer key", "correct answer", "solution"),
    "kind": ("kind",),
    "family": ("family",),
    "for": ("for", "pro", "pros", "yes", "claims for", "arguments for"),
    "against": ("against", "con", "cons", "no", "claims against", "arguments against"),
    "facts": ("facts", "fact"),
    "claim": ("claim", "claims", "argument", "arguments"),
    "stance": ("stance", "side", "position"),
}
FIELD = {header_key(spelling): name for name, spellings in HEADERS.items() for spelling in spellings}
# A column headed "No" numbers the rows far more often than it argues.
COLUMNS = HEADERS | {side: [name for name in HEADERS[side] if name not in ("yes", "no")] for side in SIDES}

_BULLET = re.compile(r"(?:[-+*•–]|\d{1,4}[.)])\s+")
_MARKED = re.compile(r"([^\W\d][\w ]*?)\s*(?::\s*(.*))?")


def read_topics(path: StrPath | None = None) -> list[Topic]:
    """The topics of a file, or the shipped ones."""
    path = existing(SHIPPED if path is None else path)
    if path.is_dir():
        raise TutoriumError(f"{path} is a folder. Name a topics file.")
    if is_table(path):
        topics = _from_tables(path)
    elif is_json(text := read_text(path)) or path.suffix.lower() in (".json", ".jsonl"):
        topics = [_from_record(where, record) for where, record in read_records(text, path)]
    elif (tables := read_tables(path, COLUMNS, ["text"], text=text)) and len(tables[0].column) > 1:
        topics = list(_from_table(tables[0]))
    else:
        topics = _from_lines(text.splitlines(), path)
    if not topics:
        raise TutoriumError(f"{path} holds no topics. Write one on each line.")
    for topic in topics:  # a seed then deals the same claims, whichever side the file lists first
        topic.claims = dict(sorted(topic.claims.items(), key=lambda side: side[0] != "for"))
    return topics


def _from_record(where: str, record: Any) -> Topic:
    if isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, dict):
        raise TutoriumError(f'{where}: this is not a topic. Write it as {{"text": "..."}}.')
    given = {key: value for key, value in record.items() if value not in (None, "")}
    fields: dict[str, Any] = {}
    for key in sorted(given, key=lambda key: key not in Topic.model_fields):
        name = "claims" if header_key(key) == "claims" else FIELD.get(header_key(key), key)
        fields[key if name in fields else name] = given[key]
    claims = fields.pop("claims", {})
    if isinstance(claims, dict):
        claims = {side_of(stance) or stance: _items(said) for stance, said in claims.items() if said}
        claims |= {side: _items(fields.pop(side)) for side in SIDES if fields.get(side)}
    if not str(fields.get("text", "")).strip():
        raise TutoriumError(f'{where}: the topic is empty. Give it a "text".')
    try:
        topic = Topic(**fields | {"claims": claims, "facts": _items(fields.get("facts", []))})
    except ValidationError as error:
        raise TutoriumError(f"{where}: {explain(error)}.") from None
    topic.text = topic.text.strip()
    topic.kind = _kind(topic.kind, where) if topic.kind else None
    return topic


def _from_tables(path: Path) -> list[Topic]:
    if tables := read_tables(path, COLUMNS, ["text"]):
        return [topic for table in tables for topic in _from_table(table)]
    cells = first_column(path)
    if cells is None or (len(cells) > 1 and any(all(mark in cell for cell in cells) for mark in ",;\t")):
        raise TutoriumError(f"{path} has no column of topics. Head that column 'topic'.")
    return _from_lines(cells, path)


def _from_table(table: Table) -> Iterator[Topic]:
    if unread := [name for name in table.others if any(name in row.cells for row in table.rows)]:
        note(f"{table.where}: these columns are not used: {', '.join(unread)}.")
    latest: dict[str, Topic] = {}
    for row in table.rows:
        where = f"{table.where}, row {row.number}"
        cell = {name: table.get(row, name) for name in HEADERS}
        if not cell["text"]:
            raise table.fault(row, "the topic is empty. Fill it in or delete the row.")
        if cell["claim"]:
            if not (side := side_of(cell["stance"])):
                raise table.fault(row, "the claim has no side. Write 'for' or 'against' under 'stance'.")
            cell[side] += "\n" + cell["claim"]
        # A topic's claims and facts may take a row each.
        topic = latest.get(cell["text"]) if cell["for"] or cell["against"] or cell["facts"] else None
        if topic is None:
            topic = latest[cell["text"]] = Topic(text=cell["text"])
            yield topic
        for name in ("answer", "kind", "family", *SIDES, "facts"):
            if cell[name]:
                _add(topic, name, cell[name], where)


def _from_lines(lines: list[str], path: Path) -> list[Topic]:
    signed = any(line.lstrip().startswith("+ ") for line in lines)  # only then does "- " mean "against"
    topics: list[Topic] = []
    heading, after_blank = None, False  # such as "For:", with its claims on the lines below
    for number, line in enumerate(lines, 1):
        line, where = line.strip(), f"{path}, line {number}"
        if not line or line.startswith(("#", "```")):
            after_blank = True
            continue
        name, said = _marked(bare := _unbulleted(line))
        if name is None and heading and (bare != line or not after_blank) and not bare.endswith("?"):
            name = heading
        elif name is None and signed and line[:2] in ("+ ", "- "):
            name = "for" if line[0] == "+" else "against"
        else:
            heading = None if said else name
        after_blank = False
        if name in (None, "text"):
            topics += [Topic(text=said)] if said else []
        elif not topics:
            raise TutoriumError(f"{where}: this belongs to a topic, and none stands above it. Add the topic.")
        elif said:
            _add(topics[-1], name, said, where)
    return topics


def _marked(line: str) -> tuple[str | None, str]:
    """The field and the rest of a line such as "For: it is cheap"."""
    if match := _MARKED.fullmatch(line):
        key, name = header_key(match[1]), FIELD.get(header_key(match[1]))
        if name not in (None, "claim", "stance") and (
            name != "text" or key.startswith(("topic", "question"))
        ):
            return name, match[2] or ""
    return None, line


def _add(topic: Topic, name: str, said: str, where: str) -> None:
    if name in SIDES:
        topic.claims.setdefault(name, []).extend(_items(said))
    elif name == "facts":
        topic.facts.extend(_items(said))
    else:
        setattr(topic, name, _kind(said, where) if name == "kind" else said)


def _items(said: Any) -> Any:
    """A cell holds one claim or fact on each of its lines."""
    if not isinstance(said, str):
        return said
    return [_unbulleted(line.strip()) for line in said.splitlines() if line.strip()]


def _unbulleted(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line


def side_of(stance: str) -> str | None:
    """The key in `Topic.claims` that a word such as "Pro" or "no" stands for."""
    return side if (side := FIELD.get(header_key(stance))) in SIDES else None


def _kind(typed: str, where: str) -> str:
    if (kind := header_key(typed)) not in KINDS:
        raise TutoriumError(f"{where}: there is no kind of topic '{typed}'. {suggest(kind, KINDS)}")
    return kind
