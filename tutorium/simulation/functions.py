"""A user's own function as a tutor: it takes the room so far, and returns feedback or None."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path

from tutorium.errors import TutoriumError
from tutorium.files import existing
from tutorium.room import MAX_MESSAGE_CHARS, Message, Room, Student, Topic
from tutorium.simulation.discussion import Moderator, from_tutor

TutorFunction = Callable[[Room], Awaitable[str | None] | str | None]


def find_function(spec: str, may_be_model: bool) -> TutorFunction | None:
    """What `module:function` or `path/file.py:function` names. On a server, `name:tag` may be a model."""
    if not (found := re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):([^\W\d]\w*)", spec)):
        return None
    module, name = found.groups()
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module, may_be_model = existing(module).resolve().parent, Path(module).stem, False
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        loaded = import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            if may_be_model:
                return None
            raise TutoriumError(
                f"There is no module '{module}' here. Write path/to/file.py:{name}."
            ) from None
        raise TutoriumError(f"Importing {module} failed: {_described(error)}") from error
    if not callable(function := getattr(loaded, name, None)):
        where = getattr(loaded, "__file__", module)
        raise TutoriumError(f"{where} has no function '{name}'. Check the name, or rename your file.")
    return function


def moderated_by_function(function: TutorFunction) -> Moderator:
    name = getattr(function, "__name__", repr(function))

    async def moderate(room: Room) -> None:
        try:
            said = function(as_a_tutor_sees(room))
            said = await said if inspect.isawaitable(said) else said
        except Exception as error:
            raise TutoriumError(f"The arm {name} failed in room {room.id}: {_described(error)}") from error
        if not isinstance(said, str | None) or len(said or "") > MAX_MESSAGE_CHARS:
            raise TutoriumError(
                f"The arm {name} returned {said!r:.60}. Return a message, or None for silence."
            )
        if said and said.strip():
            room.messages.append(from_tutor(said.strip()))

    return moderate


def as_a_tutor_sees(room: Room) -> Room:
    """A copy with no answer key, personas, private knowledge or labels, which a model is not shown either."""
    return Room(
        id=room.id,
        topic=Topic(text=room.topic.text),
        students=[Student(name=student.name) for student in room.students],
        messages=[Message(speaker=each.speaker, role=each.role, text=each.text) for each in room.messages],
    )


def source_hash(function: TutorFunction) -> str | None:
    """So that rooms made before the function was edited are not resumed."""
    try:
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:8]
    except (OSError, TypeError):  # typed at a prompt, or not a plain function
        return None


def _described(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<")
    where = "" if ours else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{where}. Fix it, and run the same command again."
