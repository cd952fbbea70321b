"""What can be set about a comparison of tutors, and about outcome pairs."""

from typing import Any

from pydantic import Field

from tutorium.settings import Settings, Table
from tutorium.simulation.trial_settings import JudgedSettings, TrialSettings


class CompareSettings(TrialSettings):
    rooms: int = Field(30, ge=1, description="How many groups each arm tutors.")


class Rewards(Settings):
    """What each part of a rollout's outcome is worth."""

    advanced: float = Field(1, ge=0)
    cleared: float = Field(1, ge=0)
    drawn_in: float = Field(0.5, ge=0)
    interrupting: float = Field(0.1, ge=0)  # a cost


class PairsSettings(JudgedSettings):
    decisions: int = Field(2, ge=1, description="The most messages in a room at which options are tried.")
    tries: int = Field(3, ge=1, description="Pieces of feedback to try at each, beside silence.")
    rollouts: int = Field(6, ge=2, description="How often each option is tried.")
    turns: int = Field(3, ge=1, le=100, description="Student messages in a rollout.")
    confidence: float = Field(
        0.95, gt=0, lt=1, description="How sure it must be that a pair's difference is not luck."
    )
    rewards: Table[Rewards] = Field(Rewards(), description="What each part of an outcome is worth.")
    tutor_temperature: float = Field(0.9, ge=0, description="How freely the tutor writes its candidates.")

    def shaping(self) -> dict[str, Any]:
        return {name: value for name, value in super().shaping().items() if name != "judge"}
