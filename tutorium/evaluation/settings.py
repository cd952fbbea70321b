"""What can be set about an evaluation."""

from pydantic import Field

from tutorium.simulation.settings import AnnotateSettings


class EvaluateSettings(AnnotateSettings):
    bertscore: bool = Field(True, description="Score feedback by BERTScore too, which loads a 1.4 GB model.")
    limit: int | None = Field(
        None, ge=1, description="Score only this many rooms, spread evenly over them all."
    )
