"""A lesson cut into what the encoder reads in one pass."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tutorium.discourse.moves.settings import MoveSettings
from tutorium.room import Message

LONGEST = 128  # tokens read of one utterance: its start and its end
LETTERS = "ABCDEFGHJKLMN"  # students in the order that a window hears them; "I" is a word
EARSHOT = 4  # how many utterances back an echo is looked for
FRESH, ECHO, REPEAT = range(3)
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Utterance:
    role: str
    speaker: str
    ids: list[int]
    echoes: list[int]  # for each token: FRESH, ECHO of another speaker's word, or part of a whole REPEAT
    clipped: bool


@dataclass(frozen=True)
class Window:
    ids: list[int]
    echoes: list[int]
    spans: list[tuple[int, int]]  # the tokens of each utterance that this window labels
    targets: list[int]  # where those utterances are in the lesson
    roles: list[str]


class Cutter:
    def __init__(self, tokenizer: Any, settings: MoveSettings, limit: int) -> None:
        self.tokenizer, self.settings, self.limit = tokenizer, settings, limit
        self.prefixes = {x: tokenizer.encode(f"{x}:", add_special_tokens=False) for x in f"TS{LETTERS}"}
        self.overhead = 1 + max(map(len, self.prefixes.values()))

    def read(self, messages: Sequence[Message]) -> list[Utterance]:
        if not messages:
            return []
        texts = [" " + " ".join(message.text.split()) for message in messages]
        # A "</s>" that someone typed must not end their utterance.
        tokens = self.tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        words = [WORD.findall(text.lower()) for text in texts]
        longest = min(LONGEST, self.limit - self.overhead - 1)
        lesson = []
        for at, (message, ids) in enumerate(zip(messages, tokens["input_ids"], strict=True)):
            near = range(max(0, at - EARSHOT), at) if self.settings.echoes else ()
            heard = [words[other] for other in near if messages[other].speaker != message.speaker]
            echoes = _echoes(texts[at], tokens["offset_mapping"][at], heard)
            if clipped := len(ids) > longest:
                ids, echoes = (row[: longest // 2] + row[-longest // 2 :] for row in (ids, echoes))
            lesson.append(Utterance(message.role, message.speaker, ids, echoes, clipped))
        return lesson

    def cut(self, lesson: Sequence[Utterance], margin: int, phase: float = 1.0) -> Iterator[Window]:
        """Windows that label each utterance once. `phase` shortens the first, and so moves all the cuts."""
        if self.settings.context == "window":
            for core in self._cores(lesson, phase):
                yield self._window(lesson, core, _around(core, margin, len(lesson)))
            return
        student: list[int] = []
        for at, utterance in enumerate(lesson):
            core = range(at, at + 1)
            if self.settings.context == "seven":
                yield self._window(lesson, core, _around(core, 7, len(lesson)))
            else:  # a teacher's previous utterance is the last one by a student, as in the paper
                yield self._window(lesson, core, student if utterance.role == "tutor" else [at - 1][:at])
            student = [at] if utterance.role == "student" else student

    def _cores(self, lesson: Sequence[Utterance], phase: float) -> Iterator[range]:
        size = min(self.settings.window, self.limit - 1)
        start, room = 0, size * phase
        for at, utterance in enumerate(lesson):
            if self._size(utterance) > room and at > start:
                yield range(start, at)
                start, room = at, size
            room -= self._size(utterance)
        if lesson:
            yield range(start, len(lesson))

    def _window(self, lesson: Sequence[Utterance], core: range, nearest_first: Sequence[int]) -> Window:
        shown, room = list(core), self.limit - 1 - sum(self._size(lesson[at]) for at in core)
        for at in nearest_first:
            if (room := room - self._size(lesson[at])) >= 0:
                shown.append(at)
        ids, echoes, spans = [self.tokenizer.cls_token_id], [FRESH], []
        students: dict[str, int] = {}
        for at in sorted(shown):
            utterance, start = lesson[at], len(ids)
            prefix = self._prefix(utterance, students)
            ids += [*prefix, *utterance.ids, self.tokenizer.sep_token_id]
            echoes += [FRESH] * len(prefix) + utterance.echoes + [FRESH]
            if at in core:
                spans.append((start, len(ids)))
        return Window(ids, echoes, spans, list(core), [lesson[at].role for at in core])

    def _prefix(self, utterance: Utterance, students: dict[str, int]) -> list[int]:
        if self.settings.speakers == "none":
            return []
        if utterance.role == "tutor" or self.settings.speakers == "roles":
            return self.prefixes["T" if utterance.role == "tutor" else "S"]
        return self.prefixes[LETTERS[students.setdefault(utterance.speaker, len(students)) % len(LETTERS)]]

    def _size(self, utterance: Utterance) -> int:
        return len(utterance.ids) + self.overhead


def _around(core: range, margin: int, length: int) -> list[int]:
    sides = (at for step in range(margin) for at in (core.start - 1 - step, core.stop + step))
    return [at for at in sides if 0 <= at < length]


def _echoes(text: str, offsets: Sequence[tuple[int, int]], heard: Sequence[list[str]]) -> list[int]:
    """Restating and revoicing are defined by repetition, which an encoder is slow to learn to notice."""
    said = " ".join(WORD.findall(text.lower()))
    if said and any(f" {said} " in f" {' '.join(words)} " for words in heard):
        return [REPEAT] * len(offsets)
    known = {word for words in heard for word in words}
    echoed = {at for word in WORD.finditer(text) if word[0].lower() in known for at in range(*word.span())}
    return [ECHO if end - 1 in echoed else FRESH for _, end in offsets]
