"""What can be set about training."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tutorium.models.folder import DEFAULT_BASE, Role
from tutorium.settings import Settings


class Weights(Settings):
    """Of one token in the loss, by kind of example. Verdicts are few of the tokens and most of the job."""

    verdict: float = Field(4, ge=0)
    feedback: float = Field(1, ge=0)
    student: float = Field(1, ge=0)


class TrainSettings(Settings):
    base: str = Field(DEFAULT_BASE, description="The model to start from, or a trained folder to go on with.")
    method: Literal["sft", "dpo", "sft+dpo"] = Field("sft+dpo", description="What to train by.")
    role: tuple[Role, ...] = Field(("tutor",), min_length=1, description="tutor or student. Repeat for both.")
    epochs: float = Field(1, gt=0, description="Passes over the rooms, for each method.")
    dpo_epochs: float | None = Field(None, gt=0, description="Passes for DPO, if they are to differ.")
    variants: int = Field(0, ge=0, description="Extra copies of each room, renamed and some starting midway.")
    batch_size: int = Field(
        32, ge=1, description="Examples or pairs in a step, on average, over all processes."
    )
    learning_rate: float = Field(6e-4, gt=0, description="For SFT.")
    dpo_learning_rate: float = Field(3e-5, gt=0, description="For DPO.")
    rank: int = Field(16, ge=1, description="The rank of a new LoRA adapter.")
    weights: Weights = Field(Weights(), description="The weight of each kind of example in SFT's loss.")
    pairs: Literal["hard", "random", "outcome"] = Field("hard", description="Which answers DPO rejects.")
    train_on_prompt: bool = Field(False, description="Let SFT learn the prompt's tokens too.")
    codebook_in_prompt: bool = Field(False, description="Keep the codebook in the tuned model's prompt.")
    validation: float = Field(0.1, ge=0, lt=1, description="The share of rooms set aside for validation.")
    validation_rooms: str | None = Field(None, description="A room file to validate on, instead of a share.")
    merge: bool = Field(False, description="Also write the full merged weights, to OUT/merged.")
    load_in_4bit: bool = Field(False, description="Load the base in 4 bits.")
    seed: int = Field(0, description="The seed of every random draw.")
    prompts: Path | None = Field(None, description="A folder of templates that replace the shipped ones.")
    codebook: Path | None = Field(None, description="A codebook file that replaces the shipped one.")
    window: int | None = Field(None, ge=256, description="The most tokens in a prompt and its answer.")
    pack_tokens: int = Field(
        3072, ge=1, description="The most tokens in one pass, unless one example has more."
    )
    dtype: Literal["float32", "bfloat16"] | None = Field(None, description="By default, the faster here.")
    sft: dict[str, Any] = Field({}, description="Fields of TRL's SFTConfig.")
    dpo: dict[str, Any] = Field({}, description="Fields of TRL's DPOConfig.")
    lora: dict[str, Any] = Field({}, description="Fields of PEFT's LoraConfig.")

    @field_validator("role", mode="before")
    @classmethod
    def _one_or_many(cls, roles: Any) -> Any:
        return [roles] if isinstance(roles, str) else roles

    @field_validator("base", "validation_rooms", mode="before")
    @classmethod
    def _path_or_name(cls, name: Any) -> Any:
        return name and str(name)

    @field_validator("weights", "sft", "dpo", "lora", mode="before")
    @classmethod
    def _table_or_pairs(cls, table: Any) -> Any:
        return dict(table) if isinstance(table, list) else table

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if not self.phases:
            raise ValueError("DPO has pairs for the tutor only. Train students with --method sft.")
        return self

    @property
    def phases(self) -> list[str]:
        return [phase for phase in self.method.split("+") if phase == "sft" or "tutor" in self.role]
