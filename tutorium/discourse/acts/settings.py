"""The settings of dialogue-act clustering."""

from typing import Literal

from pydantic import Field

from tutorium.room import Message
from tutorium.settings import Settings

CLUSTER = "act_cluster"
Method = Literal["mrf", "query-likelihood", "leading-tokens", "embeddings"]


class ActSettings(Settings):
    method: Method = Field("mrf", description="mrf, query-likelihood, leading-tokens or embeddings.")
    role: Literal["student", "tutor", "all"] = Field("all", description="Whose messages to cluster.")
    clusters: int | None = Field(None, ge=2, description="How many clusters. Without it, BIC chooses.")
    max_clusters: int = Field(20, ge=2, description="The most clusters that BIC may choose.")
    sample: int = Field(4000, ge=10, description="The most messages that medoids are sought among.")
    references: int = Field(1000, ge=10, description="How many messages each message is compared with.")
    smoothing: float = Field(0.1, gt=0, lt=1, description="The corpus's share in a language model (alpha).")
    pair_weight: float = Field(0.5, ge=0, le=1, description="The weight of word pairs; words get the rest.")
    leading: int = Field(5, ge=1, description="How many tokens the leading-tokens method reads.")
    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", description="The model for embeddings.")
    seed: int = Field(0, ge=0, description="Decides the samples and the folds.")

    def covers(self, message: Message) -> bool:
        return self.role in ("all", message.role)
