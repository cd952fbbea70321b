"""What can be set about a trial, in which several tutors meet the same groups, a fork and a chat."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from tutorium.models.folder import MANIFEST
from tutorium.settings import Name
from tutorium.simulation.settings import SimulateSettings

BUILT_IN = ("silent", "always", "placebo", "tutor")  # arms
# The settings that say who is in a room at its start, which a room that exists has settled.
SEATING = ("rooms", "topics", "personas", "min_students", "max_students", "plant")


class JudgedSettings(SimulateSettings):
    judge: Name[str | None] = Field(
        None,
        description="The model that labels what students say, as MODEL or MODEL@URL. Default: the tutor.",
    )

    @field_validator("plant")
    @classmethod
    def _no_director(cls, plant: tuple[str, ...]) -> tuple[str, ...]:
        if plant:
            raise ValueError(
                "a cued student ignores the tutor, so only `simulate` plants issues. Leave it out."
            )
        return plant


class TrialSettings(JudgedSettings):
    arms: tuple[str | Callable[..., Any], ...] = Field(
        (), exclude=True, description="silent, always, placebo, tutor, a model, or module:function."
    )

    @field_validator("arms", mode="before")
    @classmethod
    def _one_or_many_arms(cls, arms: Any) -> Any:
        listed = arms if isinstance(arms, list | tuple) else [arms]
        return [str(arm) if isinstance(arm, os.PathLike) else arm for arm in listed]

    @model_validator(mode="after")
    def _tutor_is_unambiguous(self) -> Self:
        if "tutor" in self.arms and not (self.tutor_model or self.model) and Path("tutor", MANIFEST).exists():
            raise ValueError("the arm 'tutor' means the default model. For the folder, write ./tutor.")
        return self

    def shaping(self) -> dict[str, Any]:
        """Each room records its own arm, so that a later run can add arms or samples to the same file."""
        others = ("judge", "silent", "feedback", "samples", "control")
        return {name: value for name, value in super().shaping().items() if name not in others}


class ForkSettings(TrialSettings):
    silent: bool = Field(False, description="Fork with the tutor silent.")
    feedback: str | None = Field(None, description="Fork with the tutor saying this.")
    turns: int = Field(10, ge=1, le=10_000, description="The most student messages that a fork adds.")
    samples: int | None = Field(
        None, ge=1, description="Fork this many times, beside the unchanged tutor as a control."
    )
    control: Name[str | None] = Field(
        None, description="The model that tutored the room, if it isn't the tutor."
    )


class ChatSettings(SimulateSettings):
    name: str = Field("Guest", pattern=r"^\S(.*\S)?$", description="Your name in the room.")
    topic: str | None = Field(None, pattern=r"\S", description="What to discuss. Default: drawn by the seed.")
    replies: int = Field(2, ge=1, description="The most messages by the others before it is your turn again.")
    turns: int = Field(1000, ge=1, le=10_000, description="The most student messages, yours included.")
