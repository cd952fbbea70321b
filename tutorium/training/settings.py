"""What can be set about training."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tutorium.models.folder import DEFAULT_BASE, Role
from tutorium.settings import Name, Settings, Several, Table

RATE_BY_WIDTH = 0.75  # about 1.3e-3 for a 135M model, 8e-4 for 360M and 2e-4 for 8B


class Weights(Settings):
    """Of one token in the loss, by kind of example. Verdicts are few of the tokens and most of the job."""

    verdict: float = Field(4, ge=0)
    feedback: float = Field(1, ge=0)
    student: float = Field(1, ge=0)


class TrainSettings(Settings):
    base: Name[str] = Field(
        DEFAULT_BASE, description="The model to start from, or a trained folder to go on with."
    )
    method: Literal["sft", "dpo", "sft+dpo"] = Field("sft+dpo", description="What to train by.")
    role: Several[Role] = Field(("tutor",), min_length=1, description="tutor or student. Repeat for both.")
    epochs: float = Field(1, gt=0, description="Passes over the rooms, for each method.")
    dpo_epochs: float | None = Field(None, gt=0, description="Passes for DPO, if they are to differ.")
    variants: int = Field(0, ge=0, description="Extra copies of each room, renamed and some starting midway.")
    batch_size: int = Field(
        32, ge=1, description="Examples or pairs in a step, on average, over all processes."
    )
    learning_rate: float | None = Field(
        None, gt=0, description=f"For SFT. By default {RATE_BY_WIDTH} over the model's hidden size."
    )
    dpo_learning_rate: float = Field(3e-5, gt=0, description="For DPO.")
    rank: int = Field(16, ge=1, description="The rank of a new LoRA adapter.")
    weights: Table[Weights] = Field(
        Weights(), description="The weight of each kind of example in SFT's loss."
    )
    pairs: Literal["hard", "random", "outcome"] = Field("hard", description="Which answers DPO rejects.")
    train_on_prompt: bool = Field(False, description="Let SFT learn the prompt's tokens too.")
    codebook_in_prompt: bool = Field(False, description="Keep the codebook in the tuned model's prompt.")
    validation: float = Field(0.1, ge=0, lt=1, description="The share of rooms set aside for validation.")
    validation_rooms: Name[str | None] = Field(
        None, description="A room file to validate on, instead of a share."
    )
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
    sft: Table[dict[str, Any]] = Field({}, description="Fields of TRL's SFTConfig.")
    dpo: Table[dict[str, Any]] = Field({}, description="Fields of TRL's DPOConfig.")
    lora: Table[dict[str, Any]] = Field({}, description="Fields of PEFT's LoraConfig.")

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if not self.phases:
            raise ValueError("DPO has pairs for the tutor only. Train students with --method sft.")
        return self

    def rate(self, phase: str, width: int) -> float:
        return self.dpo_learning_rate if phase == "dpo" else self.learning_rate or RATE_BY_WIDTH / width

    @property
    def phases(self) -> list[str]:
        return [phase for phase in self.method.split("+") if phase == "sft" or "tutor" in self.role]
