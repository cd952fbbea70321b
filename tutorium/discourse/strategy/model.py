"""A fitted strategy model, and its prediction of the next move.

All kinds take one form. A Markov model is an HMM whose states are its observations, and a hierarchical
one is an HMM whose states each belong to a subtask.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from tutorium.discourse.saved import Saved
from tutorium.discourse.strategy.alphabet import Alphabet
from tutorium.discourse.strategy.sequences import NO_SUBTASK, Dialogue, Event, dialogue_of
from tutorium.discourse.strategy.settings import Kind, StrategySettings
from tutorium.room import Room


class StrategyModel(Saved):
    kind: Kind
    settings: StrategySettings
    alphabet: Alphabet
    subtasks: list[str]  # of each state
    start: list[float]  # [states]
    transitions: list[list[float]]  # [states, states]
    emissions: list[list[float]]  # [states, observations]
    shares: list[float]  # of the training observations that fell to each state
    validation: dict[int, float] = Field(default_factory=dict)  # log loss by the number of states
    corrections: dict[str, dict[str, float]] = Field(default_factory=dict)  # previous symbol, move: factor

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        states = len(self.subtasks)
        shapes = [np.shape(part) for part in (self.start, self.shares, self.transitions, self.emissions)]
        if shapes != [(states,), (states,), (states, states), (states, len(self.alphabet.index))]:
            raise ValueError("its tables differ in size")
        return self

    @property
    def hierarchical(self) -> bool:
        return self.kind in ("hhmm", "hybrid") and self.settings.subtask is not None

    @property
    def moves(self) -> list[str]:
        """The symbols that it predicts among."""
        return [symbol for symbol in self.alphabet.symbols if Event(symbol).by(self.settings.role)]

    def next_move(self, room: Room) -> dict[str, float]:
        """The probability of each move, should the tutor make the next one in this room."""
        *_, last = Forecaster(self).run(dialogue_of(room, self.settings))
        return dict(sorted(zip(self.moves, last.tolist(), strict=True), key=lambda move: -move[1]))


class Forecaster:
    """The forward algorithm, an event at a time, over observations that may span two events."""

    def __init__(self, model: StrategyModel) -> None:
        self.model, self.alphabet = model, model.alphabet
        self.transitions, self.emissions = np.array(model.transitions), np.array(model.emissions)
        self.inside = {name: np.equal(model.subtasks, name) for name in set(model.subtasks)}
        self.anywhere = np.ones(len(model.subtasks), bool)
        index, count = self.alphabet.index, len(self.alphabet.symbols)
        self.moves = [index[move,] for move in model.moves]
        self.corrections = {
            previous: np.array([factors.get(move, 1.0) for move in model.moves])
            for previous, factors in model.corrections.items()
        }
        self.opens = self.emissions[:, :count].copy()  # [states, symbols]: an observation starts with it
        self.pairs: list[dict[int, int]] = [{} for _ in range(count)]  # first -> second -> observation
        for first, second in self.alphabet.pairs:
            self.opens[:, index[first,]] += self.emissions[:, index[first, second]]
            self.pairs[index[first,]][index[second,]] = index[first, second]

    def run(self, dialogue: Dialogue) -> Iterator[np.ndarray]:
        """The moves' probabilities before each event is read, and after the last."""
        belief = np.array(self.model.start)  # about the state of the next observation, or of the waiting one
        waiting: Event | None = None  # read, but not yet known to stand alone or to open a pair
        yield self._among_moves(belief @ self.opens, None)
        for event in dialogue:
            event = event if self.model.hierarchical else Event(event.symbol, NO_SUBTASK)
            if waiting and self.alphabet.joins(waiting, event):
                belief, waiting = self._past(belief, waiting.symbol, event.symbol), None
            else:
                belief = self._past(belief, waiting.symbol) if waiting else belief
                belief, waiting = belief * self.inside.get(event.subtask, self.anywhere), event
            yield self._among_moves(
                self._after(belief, waiting) if waiting else belief @ self.opens, event.symbol
            )

    def _past(self, belief: np.ndarray, *symbols: str) -> np.ndarray:
        """The belief about the next state, after an observation. One that training never saw says nothing."""
        observation = self.alphabet.index.get(symbols)
        seen = belief if observation is None else belief * self.emissions[:, observation]
        return seen / seen.sum() @ self.transitions

    def _after(self, belief: np.ndarray, waiting: Event) -> np.ndarray:
        """The next symbol either completes a pair with the waiting event, or opens the next observation."""
        first = self.alphabet.index.get((waiting.symbol,))
        if first is None:
            return belief @ self.transitions @ self.opens
        chances = belief @ self.emissions
        following = (belief * self.emissions[:, first]) @ self.transitions
        inside = self.inside.get(waiting.subtask, self.anywhere)
        staying, leaving = (following * inside) @ self.opens, (following * ~inside) @ self.opens
        seconds, pairs = list(self.pairs[first]), list(self.pairs[first].values())
        alone = staying.sum()
        staying[seconds] = 0  # these would have been joined
        staying *= alone / (staying.sum() or 1)
        staying[seconds] = chances[pairs]
        return staying + leaving

    def _among_moves(self, chances: np.ndarray, previous: str | None) -> np.ndarray:
        moves = chances[self.moves] * self.corrections.get(previous or "", 1.0)
        return moves / moves.sum()

    def asked(self, dialogue: Dialogue) -> Iterator[tuple[str, np.ndarray]]:
        """Each move that was really made, with the probabilities from just before it."""
        for event, chances in zip(dialogue, self.run(dialogue), strict=False):
            if event.by(self.model.settings.role):
                yield event.symbol, chances
