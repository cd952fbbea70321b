"""Reading a label from wherever a message keeps it, and adding a model's labels without harming people's."""

from collections.abc import Iterable, Sequence

from tutorium.errors import TutoriumError, suggest
from tutorium.progress import note
from tutorium.room import Message, Room

JUDGED = ("stage", "issue", "trigger")
MAKERS = "labelled_by"  # in origin.details: the model behind each label that a model made


def label_of(message: Message, name: str) -> str | None:
    """From the message's labels, its columns or its judgment. An empty cell is no label."""
    if value := message.labels.get(name) or message.columns.get(name):
        return value
    if name in JUDGED and message.judgment:
        return str(getattr(message.judgment, name) or "none")
    return None


def one_line(text: str, width: int = 120) -> str:
    """Users' text for a table or a drawing: no control character to steer a terminal or break XML."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def label_names(rooms: Iterable[Room]) -> set[str]:
    names: set[str] = set()
    for room in rooms:
        for message in room.messages:
            names.update(name for name, value in (message.labels | message.columns).items() if value)
            names.update(JUDGED if message.judgment else ())
    return names


def require_label(rooms: Sequence[Room], name: str, role: str = "all") -> None:
    roles = {message.role for room in rooms for message in room.messages if label_of(message, name)}
    if roles and role not in {"all", *roles}:
        raise TutoriumError(f"No {role}'s message has the label '{name}'. Try --role {roles.pop()}.")
    if not roles:
        known = label_names(rooms)
        remedy = suggest(name, known) if known else "These rooms have no labels: import or tag some."
        raise TutoriumError(f"No message has the label '{name}'. {remedy}")


def maker_of(room: Room, name: str) -> str:
    """Who made a label: the model recorded for it, or else whoever the room's source credits."""
    origin = room.origin
    # `origin.labels` speaks of the judgments, which a model may have added to a corpus that people labelled.
    given = origin.labels if name in JUDGED else origin.credit
    return origin.details.get(MAKERS, {}).get(name) or given or origin.source


def makers(rooms: Iterable[Room], name: str) -> list[str]:
    return sorted({maker_of(room, name) for room in rooms if any(label_of(m, name) for m in room.messages)})


def note_reference(rooms: Iterable[Room], name: str) -> None:
    note(f"The figures are agreement with '{name}', whose source is: {', '.join(makers(rooms, name))}.")


def require_free(room: Room, name: str) -> None:
    """A model may replace a model's labels, and nobody else's."""
    if name not in room.origin.details.get(MAKERS, {}) and name in label_names([room]) | set(JUDGED):
        raise TutoriumError(
            f"Room {room.id} keeps the name '{name}' for labels of its own. Choose another with --name."
        )


def with_labels(room: Room, name: str, values: Sequence[str | None], model: str) -> Room:
    """A copy of the room with a model's label, or none, for each message."""
    require_free(room, name)
    messages = []
    for message, value in zip(room.messages, values, strict=True):
        others = {key: kept for key, kept in message.labels.items() if key != name}
        messages.append(message.model_copy(update={"labels": others | ({name: value} if value else {})}))
    made = room.origin.details.get(MAKERS, {}) | {name: f"model:{model}"}
    origin = room.origin.model_copy(update={"details": room.origin.details | {MAKERS: made}})
    return room.model_copy(update={"messages": messages, "origin": origin})
