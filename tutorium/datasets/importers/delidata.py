"""DeliData: groups that solve the Wason card task in a chat."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tutorium.datasets.importers.job import Job
from tutorium.datasets.importers.speakers import new_message, new_room
from tutorium.datasets.tables import Row, Table, header_key
from tutorium.room import Message, Origin, Room, Topic

CREDIT = "DeliData (Karadzhov, Stafford and Vlachos, 2023), whose authors made the annotation_* labels"
LICENCE = "CC BY 4.0"
NEEDED = ("group_id", "message_type", "origin", "original_text")
LABELS = ("annotation_type", "annotation_target", "annotation_additional")
KNOWN = {header_key(name): name for name in (*NEEDED, *LABELS, "team_performance", "sol_tracker_all")}
TASK = (
    "Four cards show {cards}. Each has a letter on one side and a number on the other. Rule: every card with "
    "a vowel on one side has an even number on the other. Which cards must be turned over to test the rule? "
    "Agree on an answer."
)
_SQL_QUOTED = re.compile(r"'[^']*(?:''[^']*)+'")  # only texts that hold an apostrophe were quoted


def is_delidata(table: Table) -> bool:
    return set(map(header_key, NEEDED)) <= set(map(header_key, table.header))


def read_delidata(table: Table, job: Job) -> Iterator[Room]:
    names = {name: KNOWN.get(header_key(name), name) for name in table.header}
    groups: dict[str, list[Row]] = {}
    for number, typed in table.rows:
        row = Row(number, {names[name]: cell for name, cell in typed.items()})
        if "group_id" not in row.cells:
            raise table.fault(row, "group_id is empty. Fill it in or delete the row.")
        groups.setdefault(row.cells.pop("group_id"), []).append(row)
    return (_group(id, rows, table, job) for id, rows in groups.items())


def _group(id: str, rows: list[Row], table: Table, job: Job) -> Room:
    messages: list[Message] = []
    submissions: list[dict[str, Any]] = []
    opening = None
    for row in rows:
        cells = dict(row.cells)
        kind, speaker, text = (cells.pop(name, "") for name in NEEDED[1:])
        match kind.upper():
            case "MESSAGE":  # even an empty one, since stand-off labels count these rows
                labels = {name: cells.pop(name) for name in LABELS if name in cells}
                text = text[1:-1].replace("''", "'") if _SQL_QUOTED.fullmatch(text) else text
                where = f"{table.where}, row {row.number}"
                messages.append(
                    new_message(where, speaker, text, job, "student", labels=labels, columns=cells)
                )
            case "SUBMIT":
                submitted = {"speaker": speaker, "cards": _listed(text), "after": len(messages)}
                submissions.append(submitted | {"team_performance": _performance(row, table)})
                job.note("Submissions, kept in origin.details")
            case "INITIAL":
                opening = row
            case _:
                raise table.fault(row, f"message_type is '{kind}'. It must be INITIAL, MESSAGE or SUBMIT.")
    if opening is None:
        raise table.fault(rows[0], f"group {id} has no INITIAL row, which holds its cards. Restore that row.")
    names, _, cards = opening.cells.get("original_text", "").partition("&&")
    choices = _first_choices(opening, table)  # only here are those named who never spoke
    members = [name for name in dict.fromkeys([*_listed(names), *choices]) if name != "SYSTEM"]
    speakers = {message.speaker for message in messages}
    details = {
        "cards": _listed(cards),
        "silent": [name for name in members if name not in speakers],
        "first_choices": choices,
        "submissions": submissions,
        "team_performance": {"first": _performance(opening, table), "last": _performance(rows[-1], table)},
    }
    origin = Origin(source="delidata", credit=CREDIT, licence=LICENCE, details=details)
    return new_room(table.where, id, messages, _task(_listed(cards), opening, table), origin, members)


def _task(cards: list[str], row: Row, table: Table) -> Topic:
    vowels = [card for card in cards if card.upper() in set("AEIOU")]
    odd = [card for card in cards if card.isdecimal() and int(card) % 2]
    if len(cards) != 4 or not (vowels and odd):
        raise table.fault(row, "the INITIAL row must end in four cards, such as &&2,7,V,A. Restore it.")
    text = TASK.format(cards=f"{', '.join(cards[:-1])} and {cards[-1]}")
    return Topic(text=text, answer=" and ".join(vowels + odd), kind="problem", family="wason-card-task")


def _first_choices(row: Row, table: Table) -> dict[str, list[str]]:
    try:
        return dict(json.loads(row.cells.get("sol_tracker_all", "{}")))
    except (ValueError, TypeError):
        raise table.fault(
            row, "sol_tracker_all is not the JSON that DeliData has there. Restore it."
        ) from None


def _performance(row: Row, table: Table) -> float | None:
    typed = row.cells.get("team_performance")
    try:
        return float(typed.replace(",", ".")) if typed else None
    except ValueError:
        raise table.fault(row, f"team_performance is '{typed}'. Write a number from 0 to 1.") from None


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
