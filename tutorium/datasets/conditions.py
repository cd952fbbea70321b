"""The conditions by which rooms are kept."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from tutorium.room import Room
from tutorium.settings import Settings


class Conditions(Settings):
    """A room must meet them all. Where one lists several values, any will do."""

    ended: tuple[str, ...] = Field((), description="Keep rooms with this ending, such as closed or limit.")
    source: tuple[str, ...] = Field((), description="Keep rooms from this source.")
    min_turns: int = Field(0, ge=0, description="The fewest student messages.")
    max_turns: int | None = Field(None, ge=0, description="The most student messages.")
    labelled: bool | None = Field(None, description="Keep rooms that have judgments, or that have none.")
    labelled_by: tuple[str, ...] = Field(
        (), description="Keep rooms with a judgment by someone whose name starts so, such as person or model."
    )
    stage: tuple[int, ...] = Field((), description="Keep rooms with a message in this stage.")
    issue: tuple[str, ...] = Field((), description="Keep rooms that show this issue, such as 2.4.")
    limit: int | None = Field(
        None, ge=1, description="Keep only this many, spread evenly over those that pass."
    )
    keep_duplicates: bool = Field(False, description="Keep rooms that nearly repeat an earlier one.")
    similarity: float = Field(
        0.7, gt=0, le=1, description="The share of three-word runs that near-duplicates have in common."
    )

    @field_validator("ended", "source", "labelled_by", "stage", "issue", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> list[str]:
        values = given if isinstance(given, list | tuple | set) else [given]
        return [part.strip() for value in values for part in str(value).split(",")]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max_turns is not None and self.max_turns < self.min_turns:
            raise ValueError("max_turns is below min_turns. Swap them.")
        return self

    def unmet(self, room: Room) -> str | None:
        """The first condition that the room fails."""
        judgments = [judgment for _, judgment in room.judged()]
        makers = {(judgment.by or room.origin.labels or "").casefold() for judgment in judgments}
        wanted_makers = tuple(name.casefold() for name in self.labelled_by)
        fails = {
            "ending": self.ended and not _among(room.origin.ended, self.ended),
            "source": self.source and not _among(room.origin.source, self.source),
            "too short": room.turns < self.min_turns,
            "too long": self.max_turns is not None and room.turns > self.max_turns,
            "labels": self.labelled not in (None, bool(judgments)),
            "labeller": wanted_makers and not any(maker.startswith(wanted_makers) for maker in makers),
            "stage": self.stage and not any(judgment.stage in self.stage for judgment in judgments),
            "issue": self.issue and not any(judgment.issue in self.issue for judgment in judgments),
        }
        return next((name for name, failed in fails.items() if failed), None)


def _among(value: str | None, wanted: Sequence[str]) -> bool:
    return (value or "").casefold() in map(str.casefold, wanted)
