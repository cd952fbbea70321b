"""Lining up a tutor's predictions with the reference, student message by student message."""

from dataclasses import dataclass

import numpy as np

from tutorium.codebook import NONE, SPEAK, WAIT, Codebook
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.errors import TutoriumError
from tutorium.room import Judgment, Message, Room

INTERVENTION, STAGE, ISSUE = range(3)  # the columns of `truth` and `said`


@dataclass(frozen=True)
class Match:
    """One room. A turn is scored when both sides judged it."""

    room: Room  # the reference
    reference: list[Message]  # the student messages, by turn
    predicted: list[Message]
    turns: np.ndarray  # (scored,)
    truth: np.ndarray  # (scored, 3): indices into `classes`
    said: np.ndarray  # (scored, 3)

    def judgments(self) -> list[tuple[Judgment, Judgment]]:
        """(reference, predicted) at each scored turn."""
        both = zip(self.reference, self.predicted, strict=True)
        return [(truth.judgment, said.judgment) for truth, said in both if truth.judgment and said.judgment]


def classes(codebook: Codebook) -> tuple[list[str], list[str], list[str]]:
    """The labels of each column. Waiting and having no issue are class 0."""
    return [WAIT, SPEAK], [str(stage) for stage in codebook.stage], [NONE, *codebook.issue]


def scorable(room: Room) -> bool:
    return any(message.role == "student" and (message.judgment or message.cue) for message in room.messages)


def match_rooms(reference: Rooms, predicted: Rooms, codebook: Codebook) -> list[Match]:
    """A match for each reference room that has judgments or cues. Other predicted rooms are passed over."""
    truths = {id: room for id, room in _by_id(reference, "reference").items() if scorable(room)}
    guesses = _by_id(predicted, "predictions")
    if not truths:
        raise TutoriumError(
            "The reference rooms have no judgments to score against. Label them with `tutorium annotate`, "
            "or join labels with `tutorium import --labels`."
        )
    if missing := [id for id in truths if id not in guesses]:
        raise TutoriumError(
            f"The predictions lack {len(missing)} of the {len(truths)} reference rooms, first "
            f"'{missing[0]}'. Rooms are matched by id: judge the same rooms, and keep their ids."
        )
    matches = [_match(room, guesses[id], codebook) for id, room in truths.items()]
    if not any(message.judgment for match in matches for message in match.predicted):
        raise TutoriumError("The predictions hold no judgments. Make them with `tutorium annotate`.")
    return matches


def _by_id(rooms: Rooms, side: str) -> dict[str, Room]:
    found: dict[str, Room] = {}
    for room in read_rooms(rooms):
        if room.id in found:
            raise TutoriumError(f"Room '{room.id}' occurs twice in the {side}. Give each room its own id.")
        found[room.id] = room
    return found


def _match(truth: Room, guess: Room, codebook: Codebook) -> Match:
    reference, predicted = ([m for m in room.messages if m.role == "student"] for room in (truth, guess))
    # Beside `unjudged`, a judgment is an earlier judge's: perhaps the reference's own.
    predicted = [m.model_copy(update={"judgment": None}) if m.unjudged else m for m in predicted]
    remedy = "Predictions must be the reference rooms with other judgments."
    if len(reference) != len(predicted):
        raise TutoriumError(
            f"Room '{truth.id}' has {len(reference)} student messages in the reference and "
            f"{len(predicted)} in the predictions. {remedy}"
        )
    turns, truths, guesses = [], [], []
    for turn, (ours, theirs) in enumerate(zip(reference, predicted, strict=True)):
        where = f"Room '{truth.id}', student message {turn + 1}"
        if ours.text != theirs.text and ours.text.split() != theirs.text.split():
            raise TutoriumError(f"{where}: the predictions have another text than the reference. {remedy}")
        if ours.judgment and theirs.judgment:
            turns.append(turn)
            truths.append(_encode(ours.judgment, codebook, f"{where} of the reference"))
            guesses.append(_encode(theirs.judgment, codebook, f"{where} of the predictions"))
    columns = (np.array(rows, dtype=int).reshape(-1, 3) for rows in (truths, guesses))
    return Match(truth, reference, predicted, np.array(turns, dtype=int), *columns)


def _encode(judgment: Judgment, codebook: Codebook, where: str) -> tuple[int, int, int]:
    # An issue from another stage is scored as it stands, since other systems may predict the two apart.
    stage, issue = judgment.stage, judgment.issue
    if stage not in codebook.stage or not (issue is None or issue in codebook.issue):
        fault = codebook.fault(stage, issue)
        raise TutoriumError(f"{where}: {fault}. Correct it, or pass the codebook that made the labels.")
    number = 0 if issue is None else 1 + list(codebook.issue).index(issue)
    return int(judgment.intervene), list(codebook.stage).index(stage), number
