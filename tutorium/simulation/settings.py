"""What can be set about a simulation or an annotation run."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from tutorium.agents.settings import AgentSettings
from tutorium.models.loading import ModelSettings


class RunSettings(AgentSettings):
    ray: str | None = Field(None, description="The address of a Ray cluster to spread the rooms over.")

    def shaping(self) -> dict[str, Any]:
        """Those that shape a room's content. Models and files are recorded by what they hold instead."""
        others = {*ModelSettings.model_fields, "ray", "rooms", "topics", "personas", "prompts", "codebook"}
        return self.model_dump(mode="json", exclude=others)


class AnnotateSettings(RunSettings):
    labels_only: bool = Field(
        False, description="Write no reasons or feedback, which is several times faster."
    )


class SimulateSettings(RunSettings):
    rooms: int = Field(8, ge=1, description="How many rooms to make.")
    turns: int = Field(50, ge=1, le=10_000, description="The most student messages in a room.")
    min_turns: int = Field(12, ge=1, description="Student messages before a group may close its discussion.")
    topics: Path | None = Field(None, description="A text, table or JSONL file of topics. Default: ours.")
    personas: Path | None = Field(None, description="A table or JSONL file of students. Default: drawn.")
    min_students: int = Field(2, ge=2, le=5, description="The smallest group.")
    max_students: int = Field(5, ge=2, le=5, description="The largest group.")
    gap: int = Field(3, ge=1, description="The fewest student messages between two interventions.")
    plant: tuple[str, ...] = Field(
        (), description="Issues to plant, one a room: balanced, or ids like 2.4,3.5."
    )

    @field_validator("plant", mode="before")
    @classmethod
    def _listed(cls, issues: Any) -> Any:
        listed = " ".join(map(str, issues)) if isinstance(issues, list | tuple) else str(issues)
        return listed.replace(",", " ").split()

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.min_students > self.max_students:
            raise ValueError("min_students is above max_students. Change one of them.")
        return self
