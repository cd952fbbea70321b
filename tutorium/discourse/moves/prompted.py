"""The baseline without training: a language model chooses each move, given none or a few examples of each."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from random import Random

from tutorium.discourse.moves.scheme import MOVES, ROLES, moves_in
from tutorium.errors import TutoriumError
from tutorium.models.model import Chat, GenerationError, Model, Sampling, Stream
from tutorium.prompts.defuse import defuse
from tutorium.room import Message, Room
from tutorium.settings import read_toml

SIDE = 7  # utterances shown before the target, and after it
AT_ONCE = 8  # streams of requests
RESERVE = 64  # tokens for the chat template and the answer


class PromptedTagger:
    def __init__(self, examples: Sequence[Room], label: str, shots: int) -> None:
        self.wording = read_toml(Path(__file__).with_name("prompt.toml"))
        self.words = [self.wording["moves"][move.role][str(move.number)][0] for move in MOVES]
        shown = _draw_examples(examples, label, shots) if examples else []
        self.systems = {role: self._system(role, shown) for role in ROLES}

    async def predict(self, model: Model, room: Room) -> list[int | None]:
        """Each message's move, or None where the model failed."""
        moves: list[int | None] = [None] * len(room.messages)

        async def ask(role: str, indices: Sequence[int]) -> None:
            stream, options = Stream(), {self.words[move]: move for move in ROLES[role]}
            try:
                for at in indices:
                    try:
                        chat = self._chat(model, room.messages, at)
                        [choice] = await model.choose(
                            chat, {word: {} for word in options}, Sampling(), stream
                        )
                    except GenerationError:
                        continue
                    moves[at] = options[choice.option]
            finally:
                model.release(stream)

        # A stream keeps to one role, so that its instructions and examples stay in the cache.
        by_role = {role: [at for at, m in enumerate(room.messages) if m.role == role] for role in ROLES}
        lanes = AT_ONCE // len(ROLES)
        await asyncio.gather(*(ask(role, by_role[role][at::lanes]) for role in ROLES for at in range(lanes)))
        return moves

    def _chat(self, model: Model, messages: Sequence[Message], at: int) -> Chat:
        system = self.systems[messages[at].role]
        budget = model.context - model.count(system) - RESERVE
        if budget <= 0:
            raise TutoriumError(f"The examples fill the context of {model.name}. Lower --shots.")
        for side in range(SIDE, -1, -1):
            if model.count(question := self._question(messages, at, side)) <= budget:
                return Chat(system, question, self.wording["answer"])
        raise GenerationError("the message is longer than the model's context")

    def _question(self, messages: Sequence[Message], at: int, side: int) -> str:
        before, after = messages[max(0, at - side) : at], messages[at + 1 : at + 1 + side]
        return self.wording["question"].format(
            before=_lines(before), target=_lines([messages[at]]), after=_lines(after)
        )

    def _system(self, role: str, shown: Sequence[tuple[Room, int, int]]) -> str:
        examples = [
            self.wording["example"].format(
                question=self._question(room.messages, at, 1),
                answer=self.wording["answer"],
                word=self.words[move],
            )
            for room, at, move in shown
            if MOVES[move].role == role
        ]
        moves = "\n".join(f"{word}: {meaning}" for word, meaning in self.wording["moves"][role].values())
        return self.wording["system"].format(
            who=self.wording["who"][role], moves=moves, examples="".join(examples)
        )


def _draw_examples(rooms: Sequence[Room], label: str, shots: int) -> list[tuple[Room, int, int]]:
    """`shots` messages for each move, as (room, index, move), in mixed order."""
    random, found, drawn = Random(0), list(zip(rooms, moves_in(rooms, label), strict=True)), []
    for move in range(len(MOVES)):
        showing = [(room, at, move) for room, moves in found for at, made in enumerate(moves) if made == move]
        drawn += random.sample(showing, min(shots, len(showing)))
    return random.sample(drawn, len(drawn))


def _lines(messages: Sequence[Message]) -> str:
    return (
        "\n".join(f"{'T' if m.role == 'tutor' else 'S'}: {defuse(m.text)}" for m in messages) or "(nothing)"
    )
