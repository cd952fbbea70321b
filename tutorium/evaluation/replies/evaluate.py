"""Scoring whatever the rooms hold: rated replies, written replies, or feedback alone."""

from typing import Any

from pydantic import BaseModel

from tutorium.agents.replies.candidates import stored_candidates
from tutorium.agents.replies.contests import PREFERRED, YES, best_ratings, feedback_contests, rated_contests
from tutorium.agents.replies.linear import LinearRanker
from tutorium.agents.replies.rankers import Ranker, load_ranker
from tutorium.agents.replies.settings import ReplyEvaluationSettings
from tutorium.codebook import read_codebook
from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.errors import TutoriumError
from tutorium.evaluation.replies.picks import Picks, cross_validate, score_picks
from tutorium.evaluation.replies.writing import Writing, score_writing
from tutorium.files import StrPath
from tutorium.progress import note
from tutorium.simulation.replies import rank_replies


class ReplyEvaluation(BaseModel):
    top1: float | None = None  # the headline of `picks`
    ranker: str | None = None  # None where cross-validation fitted its own
    reference: str | None = None  # who says which replies are best
    picks: Picks | None = None
    writing: Writing | None = None
    seen_in_training: list[str] = []  # the ids of rooms that the ranker learned from


def evaluate_replies(
    rooms: Rooms, ranker: Ranker | StrPath | None = None, *, config: StrPath | None = None, **options: Any
) -> ReplyEvaluation:
    """Rated replies test `ranker`, or without one are cross-validated. See `ReplyEvaluationSettings`."""
    settings, read = ReplyEvaluationSettings.of(config, **options), list(read_rooms(rooms))
    codebook, seed, found = read_codebook(settings.codebook), settings.seed, ReplyEvaluation()
    named = load_ranker(ranker) if ranker else None
    written = any(
        one.prompt for room in read for at in range(len(room.messages)) for one in stored_candidates(room, at)
    )
    if contests := rated_contests(read, codebook):
        best = best_ratings(contests, settings.best)
        found.reference = "; ".join(sorted({room.origin.credit or "the rooms' ratings" for room in read}))
        found.picks = (
            score_picks(contests, best, named, seed)
            if named
            else cross_validate(contests, best, settings.folds, seed)
        )
    elif not written:
        if not (contests := feedback_contests(read, codebook, seed)):
            raise TutoriumError(
                "These rooms have no replies and no feedback to score. `tutorium reply generate` writes some."
            )
        named = named or load_ranker()
        labels = ", ".join(sorted({room.origin.labels or "of unknown origin" for room in read}))
        found.reference = f"the rooms' own feedback ({labels})"
        found.picks = score_picks(contests, {PREFERRED: YES}, named, seed)
    if written:
        ordered = rank_replies(read, named, codebook=settings.codebook) if named else read
        found.writing = score_writing(ordered, settings.reference, settings.bertscore, seed)
    found.top1, found.ranker = found.picks.top1 if found.picks else None, named.name if named else None
    if isinstance(named, LinearRanker):
        learned = set(named.trained_on)
        found.seen_in_training = [room.id for room in read if room.fingerprint() in learned]
    if seen := len(found.seen_in_training):
        note(f"{seen} of these {len(read)} rooms were in the ranker's training data, which flatters it.")
    return found
