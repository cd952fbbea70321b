"""What can be set about writing replies to existing dialogues."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from tutorium.models.folder import DEFAULT_BASE, Role
from tutorium.simulation.settings import RunSettings


class ReplySettings(RunSettings):
    candidates: int = Field(9, ge=2, le=64, description="Replies to write at each moment, and choose among.")
    at: Literal["end", "tutor"] = Field(
        "end", description="Reply at the end of each room, or wherever its own tutor did, to compare the two."
    )
    limit: int | None = Field(None, ge=1, description="Only this many rooms, spread evenly over them all.")
    reply_prompts: Path | None = Field(None, description="A folder of templates that replace the ensemble's.")

    def default_model(self, role: Role) -> str:
        return DEFAULT_BASE if self.reply_prompts else super().default_model(role)
