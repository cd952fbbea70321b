"""The settings of a strategy model."""

from typing import Literal

from pydantic import Field

from tutorium.settings import Settings

Kind = Literal["markov", "hmm", "hhmm", "hybrid"]


class StrategySettings(Settings):
    label: str = Field(description="The label that holds each move: an act, a cluster, issue or trigger.")
    subtask: str | None = Field(None, description="The label that says which subtask a message is in.")
    events: str | None = Field(
        None, description="A label whose values are task events, each after its message."
    )
    role: Literal["tutor", "student"] = Field("tutor", description="Whose moves are predicted.")
    states: int | None = Field(None, ge=1, description="Hidden states. Without it, validation chooses.")
    max_states: int = Field(12, ge=2, description="The most hidden states that validation may choose.")
    join: bool = Field(True, description="Join significant adjacency pairs into single observations.")
    seed: int = Field(0, ge=0, description="Decides the folds and where each fit starts.")
