"""Training a reply ranker on rated replies, on written feedback, or on preference pairs."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.contests import Contest, best_ratings, feedback_contests, rated_contests
from tutorium.agents.replies.fitting import fit_preferences, fit_ratings
from tutorium.agents.replies.linear import RANKER_FILE, LinearRanker
from tutorium.agents.replies.settings import RankerSettings
from tutorium.codebook import read_codebook
from tutorium.datasets.rooms import Rooms, locate, read_rooms, rereadable
from tutorium.errors import TutoriumError, explain
from tutorium.files import StrPath, read_text, vacant
from tutorium.room import TUTOR, Message, Room, Topic


class Turn(BaseModel):
    role: str
    content: str


class PreferenceRow(BaseModel):
    """TRL's plain or conversational form. With no prompt, the two conversations each hold it."""

    prompt: str | list[Turn] = []
    chosen: str | list[Turn] = Field(min_length=1)
    rejected: str | list[Turn] = Field(min_length=1)


def train_ranker(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> LinearRanker:
    """Fit a ranker and save it in the folder `out`. The options are the fields of `RankerSettings`."""
    settings, folder = RankerSettings.of(config, **options), vacant(out, overwrite)
    if folder.is_file():
        raise TutoriumError(f"{out} is a file. Name a folder to write.")
    codebook, sources = read_codebook(settings.codebook), rereadable(rooms)
    pair_files = [
        source for source in sources if isinstance(source, str | os.PathLike) and _has_pairs(source)
    ]
    read = list(read_rooms(source for source in sources if source not in pair_files))
    if contests := rated_contests(read, codebook):
        if pair_files or any(
            judgment.feedback for room in read for _, judgment in room.judged() if _unrated(room)
        ):
            raise TutoriumError("Ratings and preferences make different rankers. Train on one or the other.")
        ranker = fit_ratings(contests, best_ratings(contests, settings.best))
        ranker.learned_from = f"{sum(len(contest.replies) for contest in contests):,} rated replies"
    else:
        contests = feedback_contests(read, codebook, settings.seed)
        contests += [contest for path in pair_files for contest in _read_pairs(path)]
        if not contests:
            raise TutoriumError(
                "These rooms have no rated replies and no feedback to learn from. `tutorium annotate` adds "
                "feedback, and `tutorium import` reads MRBench's ratings."
            )
        ranker = fit_preferences(contests)
        ranker.learned_from = f"{sum(len(contest.replies) - 1 for contest in contests):,} preference pairs"
    ranker.licences = sorted({room.origin.licence for room in read if room.origin.licence})
    ranker.trained_on = sorted({room.fingerprint() for room in read})
    ranker.save(folder / RANKER_FILE, overwrite=overwrite)
    return ranker


def _unrated(room: Room) -> bool:
    return not any(reply.ratings for message in room.messages for reply in message.replies)


def _has_pairs(source: StrPath) -> bool:
    try:
        with locate(source).open("rb") as file:
            return "chosen" in json.loads(next(line for line in file if line.strip()))
    except (OSError, StopIteration, TypeError, ValueError):
        return False  # reading it as rooms will say what is wrong


def _read_pairs(path: StrPath) -> Iterator[Contest]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = PreferenceRow.model_validate_json(line)
            chosen, rejected = _turns(row.chosen, "assistant"), _turns(row.rejected, "assistant")
            turns = [turn for turn in _turns(row.prompt, "user") or chosen[:-1] if turn.role != "system"]
            messages = [_message(turn) for turn in turns or _turns("", "user")]
        except ValidationError as error:
            raise TutoriumError(
                f"{path}, line {number}: {explain(error)}. A pair has a chosen and a rejected reply."
            ) from None
        room = Room(id=f"{Path(path).name}:{number}", topic=Topic(text=""), students=[], messages=messages)
        losers = [("rejected", rejected[-1].content)]
        yield Contest.won_by(chosen[-1].content, losers, Moment(room, len(messages) - 1))


def _turns(part: str | list[Turn], role: str) -> list[Turn]:
    return [Turn(role=role, content=part)] if isinstance(part, str) else part


def _message(turn: Turn) -> Message:
    if turn.role == "assistant":
        return Message(speaker=TUTOR, role="tutor", text=turn.content)
    return Message(speaker="Student", role="student", text=turn.content)
