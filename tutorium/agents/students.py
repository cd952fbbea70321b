"""The students of a room. One model plays them all, and is told whose turn it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tutorium.agents.checks import RECALL, message_fault
from tutorium.agents.drafting import draft
from tutorium.agents.settings import AgentSettings
from tutorium.models.model import Menu, Model, Sampling, Stream
from tutorium.prompts.prompts import CLOSE, CONTINUE, Prompts
from tutorium.room import Message, Room, Student


@dataclass(frozen=True)
class Turn:
    message: Message | None  # None if every draft was rejected
    rejected: list[str]
    closes: bool


@dataclass(frozen=True)
class Students:
    model: Model
    prompts: Prompts
    settings: AgentSettings
    name: str

    async def speak(
        self, room: Room, student: Student, stream: Stream, seed: int, *, cue: str | None, may_close: bool
    ) -> Turn:
        """Choose the regulation codes and whether this is the last word, then write in that spirit."""
        at, codebook = len(room.messages), self.prompts.codebook
        endings: Menu = {CONTINUE: {}, CLOSE: {}} if may_close else {}
        co_regulation: Menu = {code.word: endings for code in codebook.co_regulation}
        menu: Menu = {code.word: co_regulation for code in codebook.self_regulation}
        chat = self.prompts.student(room, at, student, cue)
        choices = await self.model.choose(chat, menu, Sampling(temperature=1, seed=seed), stream)
        words = [*(choice.option for choice in choices), CONTINUE][:3]

        names, earlier = [other.name for other in room.students], [message.text for message in room.messages]
        earlier += [student.profile or "", room.topic.text]  # untuned models like to read these out
        check = partial(message_fault, speaker=student.name, names=names, earlier=earlier, cued=bool(cue))
        chat = self.prompts.student(room, at, student, cue, words)
        sampling = self._sampling(seed + 1, avoid=() if cue else earlier[-RECALL:])
        written = await draft(self.model, chat, sampling, stream, self.settings.drafts, check)
        if written.text is None:
            return Turn(None, written.rejected, closes=False)
        ids = {code.word: code.id for code in codebook.code.values()}
        codes = [ids[word] for word in words[:2]]
        message = Message(speaker=student.name, role="student", text=written.text, codes=codes, cue=cue)
        return Turn(message, written.rejected, closes=words[2] == CLOSE)

    async def recall(self, room: Room, student: Student, stream: Stream, seed: int) -> list[str]:
        """What the student knows about the topic beforehand, if the model can write anything fit."""
        chat = self.prompts.knowledge(room, student)
        check = partial(
            message_fault, speaker=student.name, names=[], earlier=[room.topic.text, student.profile or ""]
        )
        written = await draft(self.model, chat, self._sampling(seed), stream, self.settings.drafts, check)
        return [written.text[0].upper() + written.text[1:]] if written.text else []

    def _sampling(self, seed: int, avoid: Sequence[str] = ()) -> Sampling:
        return Sampling(
            self.settings.temperature, self.settings.top_p, seed, min_tokens=1, avoid=tuple(avoid)
        )
