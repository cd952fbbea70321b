"""The settings of a talk-move tagger."""

from typing import Literal

from pydantic import Field

from tutorium.discourse.moves.scheme import LABEL
from tutorium.settings import Settings

MANIFEST = "moves.json"  # in a trained folder
SHOTS = 2  # examples of each move for a language model, as in the paper


class MoveSettings(Settings):
    encoder: str = Field(
        "FacebookAI/roberta-base", description="A Hugging Face encoder, or a trained tagger to go on from."
    )
    label: str = Field(LABEL, description="The label that holds the moves to learn.")
    context: Literal["window", "previous", "seven"] = Field(
        "window",
        description="Label a whole window in one pass, or one utterance a pass, beside the previous one or "
        "seven on each side.",
    )
    speakers: Literal["each", "roles", "none"] = Field(
        "each", description="Prefix each speaker with a letter of their own, with T: or S:, or not at all."
    )
    echoes: bool = Field(True, description="Mark the words that repeat another speaker's.")
    window: int = Field(160, ge=16, description="Tokens labelled in one pass.")
    margin: int = Field(3, ge=0, description="Utterances read on each side of a window when tagging.")
    epochs: int = Field(3, ge=1, description="Passes over the training rooms.")
    sample: float = Field(
        1,
        gt=0,
        le=1,
        description="The share of windows that an epoch reads, favouring those with rare moves.",
    )
    learning_rate: float = Field(4e-5, gt=0, description="The encoder's peak rate.")
    batch: int = Field(96, ge=1, description="Labelled utterances in a step.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Dropout between the encoder's layers.")
    validation: float = Field(0.1, gt=0, lt=1, description="The share of rooms held out to choose the epoch.")
    seed: int = Field(0, ge=0, description="Decides the validation rooms and the order of training.")
