"""What can be set about training a ranker, and about evaluating replies."""

from pathlib import Path

from pydantic import Field

from tutorium.settings import Settings, Table


class RankerSettings(Settings):
    best: Table[dict[str, str | int]] = Field(
        {}, description="A dimension's best rating, where that is not Yes."
    )
    codebook: Path | None = Field(None, description="The codebook of the rooms' judgments, if not ours.")
    seed: int = Field(0, description="The seed of every random draw.")


class ReplyEvaluationSettings(RankerSettings):
    folds: int = Field(5, ge=2, description="Folds of the cross-validation on rated replies.")
    reference: str | None = Field(
        None, description="Compare with this author's reply, rather than with what the room's tutor said."
    )
    bertscore: bool = Field(
        True, description="Score written replies by BERTScore, which loads a 1.4 GB model."
    )
