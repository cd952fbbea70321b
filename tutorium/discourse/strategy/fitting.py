"""Fitting the Markov model, the HMM, the hierarchical HMM and their hybrid."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby, islice, pairwise
from random import Random
from typing import Any

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from scipy.linalg import block_diag

from tutorium.discourse.strategy.alphabet import Alphabet
from tutorium.discourse.strategy.model import Forecaster, StrategyModel
from tutorium.discourse.strategy.sequences import NO_SUBTASK, Dialogue, Event
from tutorium.discourse.strategy.settings import StrategySettings

PRIOR = 1.0  # observations' worth of the overall frequencies added to each row, so that nothing is impossible
KINSHIP = 30.0  # observations' worth of the flat HMM added to each row of a subtask's, which has few
DOUBT = 0.5  # moves added to both sides of a correction, which keeps it near 1 where they are few
RESTARTS = 4
SURVEY = 20_000  # events on which restarts and numbers of states are compared
TOLERANCE = 1e-4  # Baum-Welch stops at this gain in log-likelihood per observation

# With priors, the likelihood may fall while the posterior rises. hmmlearn would log each such step.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def fit_markov(dialogues: Sequence[Dialogue], settings: StrategySettings) -> StrategyModel:
    alphabet, rows = _observe(dialogues, settings)
    overall = _frequencies(rows, len(alphabet.index))
    start, transitions = PRIOR * overall, np.tile(PRIOR * overall, (len(overall), 1))
    for row in rows:
        start[row[0]] += 1
        np.add.at(transitions, (row[:-1], row[1:]), 1)
    tables = _tables(start, transitions, np.eye(len(overall)), overall)
    return StrategyModel(kind="markov", settings=settings, alphabet=alphabet, **tables)


def fit_hmm(dialogues: Sequence[Dialogue], settings: StrategySettings) -> StrategyModel:
    dialogues = Random(settings.seed).sample(dialogues, len(dialogues))
    ends = accumulate(map(len, dialogues), initial=0)
    surveyed = max(2, sum(end < SURVEY for end in ends))
    losses = {} if settings.states else _losses(dialogues[:surveyed], settings)
    states = settings.states or min(losses, key=losses.__getitem__, default=2)
    alphabet, rows = _observe(dialogues, settings)
    overall, random = _frequencies(rows, len(alphabet.index)), np.random.default_rng(settings.seed)
    even = np.full((states, states), 1 / states)
    priors = PRIOR * even[0], PRIOR * even, PRIOR * np.tile(overall, (states, 1))
    # Each start gets a few steps, and only the likeliest is run to the end.
    starts = [(even[0], even, overall * random.gamma(0.5, size=priors[2].shape)) for _ in range(RESTARTS)]
    tried = [_baum_welch(rows[:surveyed], start, priors, steps=15) for start in starts]
    hmm = _baum_welch(rows, _parameters(max(tried, key=lambda hmm: hmm.monitor_.history[-1])), priors)
    shares = hmm.predict_proba(*_stacked(rows)).sum(0)
    order = np.argsort(-shares)
    start, transitions, emissions = _parameters(hmm)
    tables = _tables(start[order], transitions[order][:, order], emissions[order], shares[order])
    return StrategyModel(kind="hmm", settings=settings, alphabet=alphabet, validation=losses, **tables)


def fit_hhmm(dialogues: Sequence[Dialogue], flat: StrategyModel) -> StrategyModel:
    """An HMM inside each subtask, with an end state that hands over to a Markov chain of subtasks."""
    visits = defaultdict(list)  # the observations of each unbroken stay in a subtask
    paths = []
    for dialogue in dialogues:
        stays = groupby(flat.alphabet.encode(dialogue), key=lambda seen: seen[1])
        path = [(subtask, [observation for observation, _ in stay]) for subtask, stay in stays]
        for subtask, stay in path:
            visits[subtask].append(stay)
        paths.append([subtask for subtask, _ in path])
    names = sorted(visits, key=lambda name: (len(name), name))
    first, onward = np.full(len(names), PRIOR / len(names)), (1 - np.eye(len(names))) * PRIOR / len(names)
    for route in ([names.index(name) for name in path] for path in paths):
        first[route[0]] += 1
        for here, there in pairwise(route):
            onward[here, there] += 1
    onward = _rows(onward) if len(names) > 1 else onward
    entries, inner, exits, emissions, shares = zip(
        *(_subtask(visits[name], flat) for name in names), strict=True
    )
    enter, leave = block_diag(*entries), block_diag(*exits).T  # [subtasks, states], [states, subtasks]
    transitions = block_diag(*inner) + leave @ onward @ enter
    tables = _tables(first @ enter, transitions, np.concatenate(emissions), np.concatenate(shares))
    tables["subtasks"] = [name for name in names for _ in flat.start]
    return StrategyModel(**dict(flat) | tables | {"kind": "hhmm"})


def fit_hybrid(dialogues: Sequence[Dialogue], settings: StrategySettings) -> StrategyModel:
    """An HMM over single events, hierarchical if there are subtasks, that also heeds the previous event.

    A few states can't remember which event came last. Joining pairs is the paper's remedy, but it multiplies
    the observations. Here each move's odds are scaled by how often it followed that event in training, over
    how often the HMM expected it to.
    """
    model = fit_hmm(dialogues, settings.model_copy(update={"join": False}))
    model = fit_hhmm(dialogues, model) if settings.subtask else model
    forecaster, moves = Forecaster(model), model.moves
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.full((2, len(moves)), DOUBT))  # made, expected
    for dialogue in dialogues:
        after_each = islice(forecaster.run(dialogue), 1, None)
        for (previous, event), chances in zip(pairwise(dialogue), after_each, strict=False):
            if event.by(settings.role):
                counts[previous.symbol][0, moves.index(event.symbol)] += 1
                counts[previous.symbol][1] += chances
    corrections = {
        previous: dict(zip(moves, (made / expected).tolist(), strict=True))
        for previous, (made, expected) in counts.items()
    }
    return model.model_copy(update={"kind": "hybrid", "corrections": corrections})


def _subtask(stays: list[list[int]], flat: StrategyModel) -> tuple[np.ndarray, ...]:
    """Entry, transition, exit and emission probabilities, and the states' counts."""
    ending = len(stays) / (len(stays) + sum(map(len, stays)))
    transitions = block_diag(np.multiply(flat.transitions, 1 - ending), 1.0)
    transitions[:-1, -1] = ending
    parent = np.append(flat.shares, 0), transitions, block_diag(flat.emissions, 1.0)
    rows = [np.array([*stay, len(flat.alphabet.index)]) for stay in stays]  # the end state emits the last
    hmm = _baum_welch(rows, parent, (PRIOR * parent[0], KINSHIP * parent[1], KINSHIP * parent[2]))
    entry, inner, emissions = _parameters(hmm)
    counts = hmm.predict_proba(*_stacked(rows)).sum(0)
    return entry[:-1], inner[:-1, :-1], inner[:-1, -1], emissions[:-1, :-1], counts[:-1]


def _losses(dialogues: Sequence[Dialogue], settings: StrategySettings) -> dict[int, float]:
    """By number of states, the log loss of the moves in a quarter of the dialogues, fitted on the rest."""
    cut = -(-len(dialogues) // 4)
    validation, training = dialogues[:cut], dialogues[cut:]
    if not any(event.by(settings.role) for dialogue in training for event in dialogue):
        return {}
    losses = {}
    for states in sorted(
        {*range(2, min(5, settings.max_states)), *range(6, settings.max_states, 2), settings.max_states}
    ):
        model = fit_hmm(training, settings.model_copy(update={"states": states}))
        forecaster, moves = Forecaster(model), {move: at for at, move in enumerate(model.moves)}
        asked = (one for dialogue in validation for one in forecaster.asked(dialogue))
        if given := [chances[moves[move]] for move, chances in asked if move in moves]:
            losses[states] = float(-np.log(given).mean())
    return losses


def _baum_welch(
    rows: Sequence[np.ndarray], start: Sequence[np.ndarray], priors: Sequence[np.ndarray], steps: int = 200
) -> CategoricalHMM:
    """`start` and `priors` are each for the first state, the transitions and the emissions."""
    states, observations = start[2].shape
    hmm = CategoricalHMM(
        states,
        *(1 + counts for counts in priors[:2]),
        emissionprob_prior=1 + priors[2],
        n_features=observations,
        n_iter=steps,
        tol=TOLERANCE * sum(map(len, rows)),
        init_params="",
        implementation="scaling",
    )
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = map(_rows, start)
    return hmm.fit(*_stacked(rows))


def _observe(dialogues: Sequence[Dialogue], settings: StrategySettings) -> tuple[Alphabet, list[np.ndarray]]:
    """For the flat models, which know nothing of subtasks."""
    alphabet = Alphabet.of(dialogues, settings.join)
    flat = ([Event(event.symbol) for event in dialogue] for dialogue in dialogues)
    return alphabet, [np.array([seen for seen, _ in alphabet.encode(dialogue)]) for dialogue in flat]


def _frequencies(rows: Sequence[np.ndarray], size: int) -> np.ndarray:
    return _rows(np.bincount(np.concatenate(rows), minlength=size) + 1.0)


def _parameters(hmm: CategoricalHMM) -> tuple[np.ndarray, ...]:
    return hmm.startprob_, hmm.transmat_, hmm.emissionprob_


def _stacked(rows: Sequence[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    return np.concatenate(rows)[:, None], [len(row) for row in rows]


def _rows(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(-1, keepdims=True)


def _tables(*tables: np.ndarray) -> dict[str, Any]:
    names = "start", "transitions", "emissions", "shares"
    named = {name: _rows(table).tolist() for name, table in zip(names, tables, strict=True)}
    return named | {"subtasks": [NO_SUBTASK] * len(tables[0])}
