"""One encoder that labels the moves of teachers and students, and its folder on disk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import BaseModel, ValidationError
from safetensors.torch import load_file, save_file
from torch import nn

from tutorium.discourse.encoders import DEVICE, half_precision, load_encoder, padded, passes, token_limit
from tutorium.discourse.moves.scheme import MOVES
from tutorium.discourse.moves.settings import MANIFEST, MoveSettings
from tutorium.discourse.moves.windows import LONGEST, REPEAT, Cutter, Utterance, Window
from tutorium.errors import TutoriumError, explain
from tutorium.files import StrPath, existing, write_text
from tutorium.progress import note

HEAD = "head.safetensors"


class Manifest(BaseModel):
    format: Literal[1] = 1
    settings: MoveSettings
    offsets: list[float] = [0.0] * len(MOVES)  # added to the logits, in favour of rare moves
    validation: dict[str, Any] = {}
    trained_on: list[str] = []  # the fingerprints of its rooms


class Tagger(nn.Module):
    def __init__(self, source: str, manifest: Manifest) -> None:
        super().__init__()
        self.manifest = manifest
        self.encoder, self.tokenizer = load_encoder(source, manifest.settings.dropout)
        self.cutter = Cutter(self.tokenizer, manifest.settings, token_limit(self.encoder, self.tokenizer))
        words = self.encoder.get_input_embeddings()
        words.requires_grad_(False)  # a third of RoBERTa's weights, of which a step uses a few hundred rows
        echoes = nn.Embedding.from_pretrained(torch.zeros(REPEAT + 1, words.embedding_dim), freeze=False)
        moves = nn.Linear(self.encoder.config.hidden_size, len(MOVES))
        self.head = nn.ModuleDict({"echoes": echoes, "moves": moves}).to(DEVICE)
        if (Path(source) / HEAD).is_file():
            self.head.load_state_dict(load_file(Path(source) / HEAD))

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        return cls(str(folder), read_manifest(folder))

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / HEAD)
        # Last, for it marks the folder as whole.
        write_text(folder / MANIFEST, self.manifest.model_dump_json(indent=2), overwrite=True)

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        """Logits, [labelled utterances, moves], with the other role's moves ruled out."""
        ids = padded([window.ids for window in windows], self.tokenizer.pad_token_id)
        echoes = padded([window.echoes for window in windows], 0)
        mask = padded([[1] * len(window.ids) for window in windows], 0)
        embedded = self.encoder.get_input_embeddings()(ids) + self.head["echoes"](echoes)
        with half_precision():
            states = self.encoder(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        # The mean over each utterance's tokens, from running sums: [windows, tokens, moves].
        sums = self.head["moves"](states.float()).cumsum(1)
        spans = [(row, *span) for row, window in enumerate(windows) for span in window.spans]
        row, start, stop = torch.tensor(spans, device=DEVICE).T
        logits = (sums[row, stop - 1] - sums[row, start - 1]) / (stop - start)[:, None]
        barred = [[move.role != role for move in MOVES] for window in windows for role in window.roles]
        return logits.masked_fill(torch.tensor(barred, device=DEVICE), -torch.inf)

    @torch.no_grad()
    def logits(self, lesson: Sequence[Utterance]) -> torch.Tensor:
        """[utterances, moves], before the offsets."""
        self.eval()
        windows = list(self.cutter.cut(lesson, self.manifest.settings.margin))
        logits = torch.empty(len(lesson), len(MOVES))
        for group in passes([len(window.ids) for window in windows]):
            targets = [target for at in group for target in windows[at].targets]
            logits[targets] = self([windows[at] for at in group]).cpu()
        return logits

    def predict(self, lesson: Sequence[Utterance]) -> list[int]:
        return (self.logits(lesson) + torch.tensor(self.manifest.offsets)).argmax(1).tolist()


def read_manifest(folder: StrPath) -> Manifest:
    path = existing(folder) / MANIFEST
    if not path.is_file():
        raise TutoriumError(
            f"{folder} holds no talk-move tagger. Make one with `tutorium moves train`, or run that command "
            "again if it was cut short."
        )
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise TutoriumError(f"{path}: {explain(error)}. A newer Tutorium may have written it.") from None


def note_clipped(count: int) -> None:
    if count:
        note(f"Of {count} messages longer than {LONGEST} tokens, only the start and the end were read.")
