"""The one thing that a ranker does, and how a name becomes one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from tutorium.agents.replies.candidates import Candidate, Moment, best_first
from tutorium.agents.replies.linear import RANKER_FILE, LinearRanker
from tutorium.errors import TutoriumError
from tutorium.files import StrPath

SHIPPED, DIALOGRPT = "shipped", "dialogrpt"


class Ranker(Protocol):
    @property
    def name(self) -> str:
        """What a room records. It changes when the scores would."""

    def score(self, moment: Moment, texts: Sequence[str]) -> list[float]:
        """Higher is better."""


def load_ranker(ranker: Ranker | StrPath | None = None) -> Ranker:
    """`shipped`, `dialogrpt`, `dialogrpt:PREFIX`, or a folder that `reply train` wrote."""
    if hasattr(ranker, "score"):
        return ranker  # type: ignore[return-value]
    name = str(ranker or SHIPPED)
    kind, _, prefix = name.partition(":")
    if kind == DIALOGRPT:
        from tutorium.agents.replies.dialogrpt import HUB_PREFIX, DialogRPT

        return DialogRPT(prefix or HUB_PREFIX)
    folder = Path(__file__).with_name(SHIPPED) if name == SHIPPED else Path(name)
    if not (folder / RANKER_FILE).is_file():
        raise TutoriumError(
            f"{name} is not a ranker. Name {SHIPPED}, {DIALOGRPT}, or a folder that `reply train` wrote."
        )
    return LinearRanker.load(folder / RANKER_FILE)


def ranked(candidates: Sequence[Candidate], moment: Moment, ranker: Ranker) -> list[Candidate]:
    """Best first, once those that have no score have been given one."""
    unscored = [one for one in candidates if one.score is None and one.text]
    for one, score in zip(unscored, ranker.score(moment, [one.text for one in unscored]), strict=True):
        one.score = round(score, 6)
    return best_first(candidates)
