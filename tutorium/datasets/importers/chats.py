"""Discussions kept as JSON: OpenAI messages, ShareGPT, MRBench, a message a line, and rooms themselves."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tutorium.datasets.importers.job import Job, NoDiscussion
from tutorium.datasets.importers.speakers import new_message, new_room, role_of
from tutorium.datasets.importers.table import REQUIRED, headers_for, read_transcript_table
from tutorium.datasets.records import read_records
from tutorium.datasets.rooms import parse_room
from tutorium.datasets.tables import table_of
from tutorium.errors import TutoriumError, explain
from tutorium.room import TUTOR, Message, Origin, RatedReply, Room, Topic

MRBENCH_CREDIT = "MRBench (Maurya et al., 2025), whose annotators rated the replies"
MRBENCH_LICENCE = "CC BY-SA 4.0"
TURNS = ("messages", "conversations", "conversation", "turns", "dialogue")
TURN_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "from", "value"}
SPEAKERS = ("name", "speaker", "author", "sender", "username", "user")
TEXTS = ("content", "value", "text", "message", "utterance")
INSTRUCTIONS = ("system", "developer")
TOOLS = ("tool", "function", "function_call", "observation")
_MRBENCH_TURN = re.compile(r"^[^\S\n]*(Tutor|Student) ?:", re.M)


def read_chats(text: str, path: Path, job: Job) -> Iterator[Room]:
    loose: list[dict[str, Any]] = []  # records that are one message each
    headers = headers_for(job.settings)
    for number, (where, record) in enumerate(read_records(text, path), 1):
        record = {"messages": record} if isinstance(record, list) else record
        if not isinstance(record, dict):
            raise TutoriumError(f'{where}: this is not a chat. Write it as {{"messages": [...]}}.')
        if {"topic", "students", "messages"} <= set(record):
            yield parse_room(json.dumps(record).encode() + b"\n", where)
        elif "conversation_history" in record:
            yield _mrbench(record, f"{path.stem}/{number}", where, job)
        elif key := next((key for key in TURNS if isinstance(record.get(key), list)), None):
            yield _chat(record.pop(key), record, f"{path.stem}/{number}", where, job)
        elif _is_turn(record) or table_of([dict.fromkeys(record, "")], where, headers, REQUIRED):
            loose.append(record)
        else:
            error = NoDiscussion if number == 1 else TutoriumError
            raise error(f"{where}: this is not a chat. Give it 'messages', or a 'speaker' and a 'text'.")
    if loose and all(map(_is_turn, loose)):
        yield _chat(loose, {}, path.stem, str(path), job)
    elif table := table_of(list(map(_cells, loose)), str(path), headers, REQUIRED):
        yield from read_transcript_table(table, path.stem, job)
    else:
        job.skip("with no text", len(loose))


def _is_turn(record: dict[str, Any]) -> bool:
    return len(record) > 1 and set(record) <= TURN_KEYS


def _chat(turns: list[Any], facts: dict[str, Any], name: str, where: str, job: Job) -> Room:
    messages: list[Message] = []
    for number, turn in enumerate(turns, 1):
        place = f"{where}, message {number}"
        if not isinstance(turn, dict) or not {*TEXTS, "tool_calls"} & set(turn):
            raise TutoriumError(f'{place}: this is not a message. Write {{"role": ..., "content": ...}}.')
        stated, speaker = str(_take(turn, "role", "from") or ""), _take(turn, *SPEAKERS)
        if isinstance(speaker, dict):  # as in Discord's exports
            speaker = _take(speaker, *SPEAKERS)
        text = _text(_take(turn, *TEXTS), job)
        if stated.lower() in INSTRUCTIONS:
            facts["system"] = f"{facts.get('system') or ''}\n{text}".strip()
            job.note("System messages, kept in origin.details")
        elif stated.lower() in TOOLS or not text:
            job.skip("from a tool" if text else "with no text")
        else:
            role = role_of(stated, job.settings.tutor)
            speaker = speaker or {"tutor": TUTOR, "student": "Student", None: stated}[role]
            time = _take(turn, "time", "timestamp")
            fields = {"time": None if time is None else str(time), "columns": _cells(turn)}
            messages.append(new_message(place, str(speaker), text, job, role, **fields))
    id = _take(facts, "id", "conversation_id")
    topic = Topic(text=facts.pop("topic") if isinstance(facts.get("topic"), str) else "")
    return new_room(
        where, name if id is None else str(id), messages, topic, Origin(source="chat", details=facts)
    )


def _mrbench(record: dict[str, Any], name: str, where: str, job: Job) -> Room:
    before, *parts = _MRBENCH_TURN.split(str(record.pop("conversation_history")))
    turns = [(speaker, text.strip()) for speaker, text in zip(parts[::2], parts[1::2], strict=True)]
    messages = [new_message(where, speaker, text, job) for speaker, text in turns if text]
    job.skip("with no text", len(turns) - len(messages))
    students = [message for message in messages if message.role == "student"]
    if before.strip() or not students:
        raise TutoriumError(
            f"{where}: conversation_history must be 'Tutor:' and 'Student:' turns. Restore it."
        )
    try:
        students[-1].replies = [
            RatedReply(by=by, text=reply["response"].strip(), ratings=reply.get("annotation") or {})
            for by, reply in record.pop("tutor_responses", {}).items()
        ]
    except ValidationError as error:
        raise TutoriumError(f"{where}: tutor_responses: {explain(error)}.") from None
    except (AttributeError, KeyError, TypeError):
        raise TutoriumError(f"{where}: each of tutor_responses needs a 'response'. Restore it.") from None
    question = messages[0].text.partition("The question is:")[2].strip()
    id = str(record.pop("conversation_id", name))
    origin = Origin(source="mrbench", credit=MRBENCH_CREDIT, licence=MRBENCH_LICENCE, details=record)
    return new_room(where, id, messages, Topic(text=question), origin)


def _take(record: dict[str, Any], *keys: str) -> Any:
    return next((record.pop(key) for key in keys if record.get(key) is not None), None)


def _text(content: Any, job: Job) -> str:
    if not isinstance(content, list):
        return "" if content is None else str(content).strip()
    parts = [part.get("text") if isinstance(part, dict) else part for part in content]
    job.note("Parts of messages left out for not being text", parts.count(None))
    return "\n".join(str(part) for part in parts if part is not None).strip()


def _cells(record: dict[str, Any]) -> dict[str, str]:
    return {
        key: value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in record.items()
        if value is not None
    }
