"""Tagging rooms with talk moves, and scoring the tags against a corpus's own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal

from tutorium.datasets.rooms import Rooms, read_rooms, write_rooms
from tutorium.discourse.labels import note_reference, require_free, with_labels
from tutorium.discourse.moves.prompted import PromptedTagger
from tutorium.discourse.moves.scheme import LABEL, MOVES, PREDICTED, moves_in
from tutorium.discourse.moves.scores import score_moves
from tutorium.discourse.moves.settings import MANIFEST, SHOTS
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, vacant
from tutorium.models.loading import Models, ModelSettings
from tutorium.models.model import Model
from tutorium.progress import note, progress
from tutorium.room import Room


@dataclass(frozen=True)
class Labeller:
    name: str
    predict: Callable[[Room], Sequence[int | None]]
    seen: frozenset[str]  # the fingerprints of the rooms that it learned from

    def label(self, rooms: Sequence[Room]) -> Iterator[Sequence[int | None]]:
        with progress("Tagging", len(rooms)) as advance:
            for room in rooms:
                yield self.predict(room)
                advance()


def tag_moves(
    rooms: Rooms,
    out: StrPath,
    *,
    model: StrPath | Model | None = None,
    server: str | Sequence[str] = (),
    examples: Rooms | None = None,
    shots: int = SHOTS,
    name: str = PREDICTED,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write the rooms with each message's move as the label `name`. Returns how many were tagged, and not.

    `model` is a folder from `train_moves`, or else a language model, which is shown `shots` messages for each
    move from `examples`, if there are any.
    """
    vacant(out, overwrite)
    held = list(read_rooms(rooms))
    for room in held:
        require_free(room, name)
    with _labeller(model, server, examples, shots, LABEL) as labeller:
        labels = [[None if at is None else MOVES[at].label for at in row] for row in labeller.label(held)]
    tagged = (with_labels(room, name, row, labeller.name) for room, row in zip(held, labels, strict=True))
    write_rooms(tagged, out, overwrite=overwrite)
    failed = sum(row.count(None) for row in labels)
    return {"tagged": sum(map(len, labels)) - failed, "failed": failed}


def evaluate_moves(
    rooms: Rooms,
    *,
    model: StrPath | Model | None = None,
    server: str | Sequence[str] = (),
    examples: Rooms | None = None,
    shots: int = SHOTS,
    label: str = LABEL,
    name: str = PREDICTED,
) -> dict[str, dict[str, Any]]:
    """Score a model against `label`, by role. Without one, score the tags that the rooms have as `name`."""
    held = list(read_rooms(rooms))
    truth = moves_in(held, label)
    note_reference(held, label)
    predicted: Iterable[Sequence[int | None]]
    if model is None and not server:
        if not any(name in message.labels for room in held for message in room.messages):
            raise TutoriumError(f"The rooms have no '{name}' to score. Name a tagger with --model.")
        predicted = moves_in(held, name)
    else:
        with _labeller(model, server, examples, shots, label) as labeller:
            if leaked := sum(room.fingerprint() in labeller.seen for room in held if room.turns):
                note(f"{labeller.name} learned from {leaked} of these rooms, so its figures are too high.")
            predicted = list(labeller.label(held))
    pairs = [pair for rows in zip(truth, predicted, strict=True) for pair in zip(*rows, strict=True)]
    scored = [(true, guess) for true, guess in pairs if true is not None and guess is not None]
    if not scored:
        raise TutoriumError(f"No message has both '{label}' and a predicted move. Check the model and rooms.")
    scores = score_moves([true for true, _ in scored], [guess for _, guess in scored])
    missed = [MOVES[true].role for true, guess in pairs if true is not None and guess is None]
    if missed:
        note(f"{len(missed)} labelled messages have no predicted move, and are not scored.")
    return {role: figures | {"untagged": missed.count(role)} for role, figures in scores.items()}


@contextmanager
def _labeller(
    model: StrPath | Model | None, server: str | Sequence[str], examples: Rooms | None, shots: int, label: str
) -> Iterator[Labeller]:
    if model is None and not server:
        raise TutoriumError(
            "Name a tagger with --model: a folder from `tutorium moves train`, or a language model."
        )
    if isinstance(model, str | PathLike) and (Path(model) / MANIFEST).is_file():
        if server or examples:
            raise TutoriumError(f"{model} is a trained tagger. Leave out --server and --examples.")
        with _trained(model) as labeller:
            yield labeller
        return
    shown = list(read_rooms(examples)) if examples and shots else []
    tagger = PromptedTagger(shown, label, shots)
    seen = frozenset(room.fingerprint() for room in shown)
    # The event loop gets a thread of its own, because a notebook's thread already has one.
    with (
        start_blocking_portal() as loop,
        loop.wrap_async_context_manager(Models(ModelSettings.of(server=server))) as models,
    ):
        if model is None or isinstance(model, str | PathLike):
            opened, _ = loop.call(models.open, "tutor", str(model) if model else None)
        else:
            opened = model
        yield Labeller(opened.name, lambda room: loop.call(tagger.predict, opened, room), seen)


@contextmanager
def _trained(folder: StrPath) -> Iterator[Labeller]:
    from tutorium.discourse.moves.tagger import Tagger, note_clipped  # a server's user needn't wait for torch

    tagger, clipped = Tagger.load(folder), []

    def predict(room: Room) -> list[int]:
        lesson = tagger.cutter.read(room.messages)
        clipped.append(sum(utterance.clipped for utterance in lesson))
        return tagger.predict(lesson)

    yield Labeller(Path(folder).resolve().name, predict, frozenset(tagger.manifest.trained_on))
    note_clipped(sum(clipped))
