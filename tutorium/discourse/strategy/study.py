"""Fitting a strategy model to rooms, and testing how well each kind predicts the next move."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, get_args

from tutorium.datasets.rooms import Rooms, keep_apart, read_rooms
from tutorium.discourse.figures import figures
from tutorium.discourse.folds import FOLDS, Split, deal_folds
from tutorium.discourse.labels import label_of, note_reference, require_label
from tutorium.discourse.strategy.diagram import draw_strategy
from tutorium.discourse.strategy.fitting import fit_hhmm, fit_hmm, fit_hybrid, fit_markov
from tutorium.discourse.strategy.model import Forecaster, StrategyModel
from tutorium.discourse.strategy.sequences import Dialogue, dialogue_of
from tutorium.discourse.strategy.settings import Kind, StrategySettings
from tutorium.errors import TutoriumError, suggest
from tutorium.files import StrPath, vacant, write_text
from tutorium.progress import progress
from tutorium.room import Room

MOST_SYMBOLS = 500
MOST_SUBTASKS = 100


def fit_strategy(
    rooms: Rooms,
    label: str,
    out: StrPath | None = None,
    *,
    kind: str | None = None,
    diagram: StrPath | None = None,
    overwrite: bool = False,
    config: StrPath | None = None,
    **given: Any,
) -> StrategyModel:
    """Fit a model with any `StrategySettings`: by default an HMM, hierarchical if there is a subtask.

    `out` gets the model as JSON, and `diagram` its states as SVG.
    """
    settings = StrategySettings.of(config, label=label, **given)
    kind = kind or ("hhmm" if settings.subtask else "hmm")
    if kind not in get_args(Kind):
        raise TutoriumError(f"There is no kind of model '{kind}'. {suggest(kind, get_args(Kind))}")
    if kind == "hhmm" and not settings.subtask:
        raise TutoriumError("A hierarchical model needs subtasks. Name their label with --subtask.")
    for path in filter(None, (out, diagram)):
        keep_apart(rooms, path)
        vacant(path, overwrite)
    _, dialogues = _read(rooms, settings)
    model = {"markov": fit_markov, "hybrid": fit_hybrid}.get(kind, fit_hmm)(dialogues, settings)
    if kind == "hhmm":
        model = fit_hhmm(dialogues, model)
    if out:
        model.save(out, overwrite=overwrite)
    if diagram:
        write_text(diagram, draw_strategy(model), overwrite)
    return model


def evaluate_strategy(
    rooms: Rooms,
    label: str,
    *,
    folds: int = FOLDS,
    split: str | None = None,
    config: StrPath | None = None,
    **given: Any,
) -> dict[str, dict[str, Any]]:
    """Each model's figures, beside those of the majority move and of the previous event alone.

    Whole rooms are cross-validated, unless `split` names a label whose value is "test" in the test rooms.
    """
    settings = StrategySettings.of(config, label=label, **given)
    held, dialogues = _read(rooms, settings)
    splits = [_named_split(held, split)] if split else deal_folds(held, folds, settings.seed)
    note_reference(held, label)
    truth, predicted, states = [], defaultdict(list), defaultdict(list)
    with progress("Fitting", len(splits)) as advance:
        for training, test in ([[dialogues[at] for at in side] for side in sides] for sides in splits):
            truth.append(_moves(test, settings.role))
            if not truth[-1] or not (made := Counter(_moves(training, settings.role))):
                raise TutoriumError(f"Too few rooms hold a {settings.role}'s move to test on. Add rooms.")
            predicted["majority"].append([made.most_common(1)[0][0]] * len(truth[-1]))
            for name, model in _fit_each(training, settings).items():
                forecaster, moves = Forecaster(model), model.moves
                predicted[name].append([moves[p.argmax()] for one in test for _, p in forecaster.asked(one)])
                if model.kind != "markov":
                    states[name].append(model.subtasks.count(model.subtasks[0]))
            advance()
    return {
        name: figures(truth, guesses, predicted["majority"])
        | ({"states": states[name]} if name in states else {})
        for name, guesses in predicted.items()
    }


def _fit_each(dialogues: Sequence[Dialogue], settings: StrategySettings) -> dict[str, StrategyModel]:
    models = {
        "previous": fit_markov(dialogues, settings.model_copy(update={"join": False})),
        "markov": fit_markov(dialogues, settings),
        "hmm": fit_hmm(dialogues, settings),
    }
    if settings.subtask:
        models["hhmm"] = fit_hhmm(dialogues, models["hmm"])
    return models | {"hybrid": fit_hybrid(dialogues, settings)}


def _read(rooms: Rooms, settings: StrategySettings) -> tuple[list[Room], list[Dialogue]]:
    """The rooms that have events, and those events."""
    held = list(read_rooms(rooms))
    for name in filter(None, (settings.label, settings.subtask, settings.events)):
        require_label(held, name)
    found = [(room, dialogue) for room in held if (dialogue := dialogue_of(room, settings))]
    dialogues = [dialogue for _, dialogue in found]
    if not _moves(dialogues, settings.role):
        other = "student" if settings.role == "tutor" else "tutor"
        raise TutoriumError(f"'{settings.label}' gives no {settings.role}'s move. Try --role {other}.")
    events = {event for dialogue in dialogues for event in dialogue}
    for holder, values, most in (
        (settings.label, {event.symbol for event in events}, MOST_SYMBOLS),
        (settings.subtask, {event.subtask for event in events}, MOST_SUBTASKS),
    ):
        if len(values) > most:
            raise TutoriumError(f"'{holder}' has {len(values)} values. Name a label with at most {most}.")
    return [room for room, _ in found], dialogues


def _moves(dialogues: Sequence[Dialogue], role: str) -> list[str]:
    return [event.symbol for dialogue in dialogues for event in dialogue if event.by(role)]


def _named_split(rooms: Sequence[Room], name: str) -> Split:
    require_label(rooms, name)
    tested = [any(label_of(message, name) == "test" for message in room.messages) for room in rooms]
    if all(tested) or not any(tested):
        raise TutoriumError(f"'{name}' must be \"test\" in some rooms and not in others. Check --split.")
    return [at for at, test in enumerate(tested) if not test], [at for at, test in enumerate(tested) if test]
