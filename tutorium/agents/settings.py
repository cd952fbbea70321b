"""What can be set about the tutor and the students."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from tutorium.models.folder import DEFAULT_BASE, Role
from tutorium.models.loading import ModelSettings
from tutorium.settings import Name

DEFAULT_THRESHOLD = 0.5


class AgentSettings(ModelSettings):
    seed: int = Field(0, description="The seed of every random draw.")
    protocol: Literal["direct", "stepwise"] = Field(
        "direct", description="stepwise writes a reason before each choice, as the paper does."
    )
    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The probability above which the tutor speaks: a trained folder's own, or "
        f"{DEFAULT_THRESHOLD}.",
    )
    temperature: float = Field(0.8, ge=0, description="How freely students write.")
    tutor_temperature: float = Field(
        0.5, ge=0, description="How freely the tutor writes. It judges greedily."
    )
    top_p: float = Field(0.9, gt=0, le=1, description="The share of probability that writers sample from.")
    drafts: int = Field(4, ge=1, description="Attempts at a message or feedback that passes the checks.")
    candidates: int = Field(
        1, ge=1, le=64, description="Write this much feedback each time, and keep the best."
    )
    ranker: Name[str | None] = Field(
        None, description="What ranks candidates: shipped, dialogrpt, or a folder from `reply train`."
    )
    prompts: Path | None = Field(None, description="A folder of templates that replace the shipped ones.")
    codebook: Path | None = Field(None, description="A codebook file that replaces the shipped one.")
    window: int | None = Field(None, ge=256, description="The most tokens in a prompt and its answer.")

    @model_validator(mode="after")
    def _something_to_rank(self) -> Self:
        if self.ranker and self.candidates == 1:
            raise ValueError("a ranker needs something to choose among. Set --candidates to 2 or more.")
        return self

    def default_model(self, role: Role) -> str:
        """The starter adapters know only the shipped codebook and prompts, and the direct protocol."""
        unfamiliar = self.codebook or self.prompts or (role == "tutor" and self.protocol == "stepwise")
        return DEFAULT_BASE if unfamiliar else super().default_model(role)
