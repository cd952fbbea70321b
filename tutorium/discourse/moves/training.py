"""Training a talk-move tagger. A run that is stopped goes on from its last checkpoint."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from pydantic_core import to_json

from tutorium.datasets.rooms import Rooms, read_rooms
from tutorium.discourse.encoders import DEVICE, passes
from tutorium.discourse.moves.checkpoint import CHECKPOINT, Run
from tutorium.discourse.moves.scheme import MOVES, moves_in
from tutorium.discourse.moves.scores import mean_f1, score_moves
from tutorium.discourse.moves.settings import MANIFEST, MoveSettings
from tutorium.discourse.moves.tagger import Manifest, Tagger, note_clipped, read_manifest
from tutorium.discourse.moves.windows import Cutter, Utterance, Window
from tutorium.errors import TutoriumError
from tutorium.files import StrPath, vacant
from tutorium.models.memory import freed_memory_kept
from tutorium.progress import note, progress

SAVE_EVERY = 300  # seconds
WARM_UP = 0.06  # of all steps
HEAD_RATE = 1e-3  # new weights have further to go than pretrained ones
UNLABELLED = -100  # what torch's loss ignores

Example = tuple[Window, list[int]]


@dataclass(frozen=True)
class Lesson:
    utterances: list[Utterance]
    moves: list[int]


def train_moves(
    rooms: Rooms, out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **given: Any
) -> dict[str, dict[str, Any]]:
    """Train a tagger into the folder `out`, with any `MoveSettings`. Returns its validation scores."""
    settings, folder = MoveSettings.of(config, **given), Path(out)
    resuming = (folder / CHECKPOINT).is_file() and not overwrite
    if not resuming and vacant(folder, overwrite).is_file():
        raise TutoriumError(f"{out} is a file. Name a folder to write.")
    if folder.resolve() == Path(settings.encoder).resolve():
        raise TutoriumError(f"{out} is the encoder that training starts from. Name another folder to write.")
    held = list(read_rooms(rooms))
    labelled = [
        (room, [UNLABELLED if move is None else move for move in moves])
        for room, moves in zip(held, moves_in(held, settings.label), strict=True)
        if any(move is not None for move in moves)
    ]
    if len(labelled) < 2:
        raise TutoriumError("Training needs two labelled rooms or more, for one is held out. Add rooms.")

    seen = {room.fingerprint() for room, _ in labelled}
    if (Path(settings.encoder) / MANIFEST).is_file():
        seen.update(read_manifest(settings.encoder).trained_on)
    torch.manual_seed(settings.seed)
    tagger = Tagger(settings.encoder, Manifest(settings=settings, trained_on=sorted(seen)))
    lessons = [Lesson(tagger.cutter.read(room.messages), moves) for room, moves in labelled]
    note_clipped(sum(utterance.clipped for lesson in lessons for utterance in lesson.utterances))
    digest = hashlib.sha256(b"".join(map(to_json, lessons))).hexdigest()[:12]
    run = Run(tagger, _optimizer(tagger), folder / CHECKPOINT, settings.model_dump() | {"rooms": digest})
    if resuming:
        run.resume()
        note(f"Going on from step {run.step}.")

    Random(settings.seed).shuffle(lessons)
    cut = min(max(1, round(settings.validation * len(lessons))), len(lessons) - 1)
    _fit(run, lessons[cut:], lessons[:cut])
    tagger.load_state_dict(run.best, strict=False)
    tagger.save(folder)
    run.path.unlink()
    return tagger.manifest.validation


def _optimizer(tagger: Tagger) -> Any:
    encoder = [weight for weight in tagger.encoder.parameters() if weight.requires_grad]
    rate = tagger.manifest.settings.learning_rate
    groups = [
        {"params": encoder, "peak": rate},
        {"params": list(tagger.head.parameters()), "peak": HEAD_RATE},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _fit(run: Run, training: Sequence[Lesson], validation: Sequence[Lesson]) -> None:
    settings = run.tagger.manifest.settings
    counts = torch.tensor([sum(lesson.moves.count(at) for lesson in training) for at in range(len(MOVES))])
    steps = math.ceil(int(counts.sum()) * settings.sample / settings.batch)  # in an epoch
    total, saved = steps * settings.epochs, time.monotonic()
    with progress("Training", total, run.step) as advance, freed_memory_kept():
        for epoch in range(run.step // steps, settings.epochs):
            random = Random(f"{settings.seed}/{epoch}")
            examples = _examples(run.tagger.cutter, training, random)
            examples = _favouring_rare(examples, counts.tolist(), settings.sample, random)
            for batch in _batches(examples, steps, random)[run.step % steps :]:
                if time.monotonic() - saved > SAVE_EVERY:
                    run.save()
                    saved = time.monotonic()
                _step(run, batch, total)
                advance()
            scores = _validate(run, validation, counts)
            figures = ", ".join(f"{role} {scores[role]['macro_f1']:.1f}" for role in scores)
            note(f"Epoch {epoch + 1} of {settings.epochs}, validation macro-F1: {figures}")
            run.save()


def _examples(cutter: Cutter, lessons: Sequence[Lesson], random: Random) -> list[Example]:
    """An epoch. Its cuts fall elsewhere than the last one's, so a margin of one utterance is enough."""
    return [
        (window, moves)
        for lesson in lessons
        for window in cutter.cut(lesson.utterances, margin=1, phase=random.random())
        if max(moves := [lesson.moves[at] for at in window.targets]) != UNLABELLED
    ]


def _favouring_rare(
    examples: list[Example], counts: list[int], share: float, random: Random
) -> list[Example]:
    """Priority sampling: a window's chance goes by the rarity of its moves, for each token that it costs."""

    def priority(example: Example) -> float:
        window, moves = example
        rarity = sum(1 / counts[move] for move in moves if move != UNLABELLED)
        return rarity / len(window.ids) / (1 - random.random())

    return sorted(examples, key=priority, reverse=True)[: math.ceil(share * len(examples))]


def _batches(examples: list[Example], count: int, random: Random) -> list[list[Example]]:
    """Windows of like length go together, so that next to nothing is padding."""
    ordered = sorted(examples, key=lambda example: (len(example[0].ids), random.random()))
    batches = [ordered[at * len(ordered) // count : (at + 1) * len(ordered) // count] for at in range(count)]
    random.shuffle(batches)
    return batches


def _step(run: Run, batch: Sequence[Example], total: int) -> None:
    run.tagger.train()
    torch.manual_seed(run.tagger.manifest.settings.seed * total + run.step)  # a resumed run drops out alike
    labelled = sum(move != UNLABELLED for _, moves in batch for move in moves)
    for group in passes([len(window.ids) for window, _ in batch]):
        logits = run.tagger([batch[at][0] for at in group])
        moves = torch.tensor([move for at in group for move in batch[at][1]], device=DEVICE)
        (torch.nn.functional.cross_entropy(logits, moves, reduction="sum") / labelled).backward()
    share = min((run.step + 1) / (WARM_UP * total), (total - run.step) / ((1 - WARM_UP) * total), 1)
    for weights in run.optimizer.param_groups:
        weights["lr"] = weights["peak"] * share
    torch.nn.utils.clip_grad_norm_(run.tagger.parameters(), 1.0)
    run.optimizer.step()
    run.optimizer.zero_grad()
    run.step += 1


def _validate(run: Run, lessons: Sequence[Lesson], counts: torch.Tensor) -> dict[str, dict[str, Any]]:
    """Score the tagger, and keep it if it is the best so far.

    Macro-F1 counts a rare move as much as a common one, so each logit is lowered by a multiple of its move's
    log frequency. The multiple is chosen here, and may be negative where sampling has favoured them enough.
    """
    moves = torch.tensor([move for lesson in lessons for move in lesson.moves])
    logits = torch.cat([run.tagger.logits(lesson.utterances) for lesson in lessons])[moves != UNLABELLED]
    truth = moves[moves != UNLABELLED].tolist()
    rarity = -counts.where(counts > 0, counts.max()).log()  # a move never seen gets no help
    trials = [rarity * tenths / 10 for tenths in range(-3, 8)]
    scored = [(score_moves(truth, (logits + offsets).argmax(1).tolist()), offsets) for offsets in trials]
    scores, offsets = max(scored, key=lambda trial: mean_f1(trial[0]))
    manifest = run.tagger.manifest
    if not run.best or mean_f1(scores) >= mean_f1(manifest.validation):
        run.best = {name: weight.to("cpu", copy=True) for name, weight in run.weights().items()}
        manifest.validation, manifest.offsets = scores, offsets.tolist()
    return scores
