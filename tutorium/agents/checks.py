"""What makes a generated message or piece of feedback unfit for a corpus."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache

from tutorium.room import TUTOR, Message, Room, Topic

MAX_WORDS = 100
SHORT = 6  # words; "I agree with that" may be said any number of times
REPEAT_SHARE = 0.6  # of a message's word pairs that one earlier message already holds
RECALL = 200  # earlier messages that a repeat is sought in, so that a long lesson takes linear time

EMPTY, TOO_LONG, CUT_OFF, REPEAT = "empty", "too long", "cut off", "repeat"
SPEAKS_FOR_ANOTHER, STAGE_DIRECTION = "speaks for another", "stage direction"
ASSISTANT_TALK, ABSENT_STUDENT = "assistant talk", "addresses someone absent"
GIVES_ANSWER = "gives the answer"

Pair = tuple[str, str]

_WORD = re.compile(r"\d+(?:[.,/:]\d+)*|[^\W\d]+")
_ACTS = (
    r"(?:(?:smil|laugh|nodd?|sigh|paus|shrugg?|grinn?|chuckl|whisper|frown)(?:e?s|ing)"
    # These verbs are gestures only in some phrases: "(looks right to me)" is talk.
    r"|looks (?:at|around|up|down)|leans (?:in|back|forward)|(?:rolls|clears) (?:\w+ )?(?:eyes|throat))\b"
)
_DIRECTION = re.compile(rf"[*(\[]\s*{_ACTS}[^*)\]]*[*)\]]|^\[[^\]]+\]$", re.IGNORECASE)
_ASSISTANT = re.compile(
    r"\b(?:as an ai|language model|i'?m here to (?:help|assist)|how (?:can|may) i (?:help|assist)"
    r"|here(?:'s| is) (?:a|my|the) (?:\w+ )?(?:message|response|reply)|i hope this helps)\b",
    re.IGNORECASE,
)
_ASSERTS = re.compile(
    r"\b(?:answer is|is (?:right|correct)|(?:should|need to|must) (?:be|pick|choose|turn|flip))\b",
    re.IGNORECASE,
)
_FILLER = {"a", "an", "and", "are", "at", "by", "for", "in", "is", "it", "of", "on", "or", "so", "the", "to"}


def message_fault(
    text: str, speaker: str, names: Sequence[str], earlier: Iterable[str], cued: bool = False
) -> str | None:
    """The first fault of a student's message, given the room's student names and earlier messages."""
    if fault := _form_fault(text, [name for name in (*names, TUTOR) if name != speaker], names):
        return fault
    # Several issues show as repetition, so a cued student may repeat.
    return REPEAT if not cued and repeats(text, earlier) else None


def student_faults(room: Room) -> Iterator[tuple[Message, str | None]]:
    """Each student message with its `message_fault`, found in one pass over the room."""
    names = [student.name for student in room.students]
    earlier: deque[frozenset[Pair]] = deque(maxlen=RECALL)
    seen: set[Pair] = set()
    for message in room.messages:
        pairs = _word_pairs(message.text)
        if message.role == "student":
            others = (name for name in (*names, TUTOR) if name != message.speaker)
            fault = _form_fault(message.text, others, names)
            # What the whole room so far does not hold, no single message does.
            if not (fault or message.cue) and _held(pairs, [seen]) and _held(pairs, earlier):
                fault = REPEAT
            yield message, fault
        earlier.append(pairs)
        seen |= pairs


def feedback_fault(text: str, room: Room, at: int) -> str | None:
    """The first fault of feedback that would follow message `at`."""
    names, heard = [student.name for student in room.students], room.messages[: at + 1]
    if fault := _form_fault(text, names, names):
        return fault
    if gives_answer(text, room.topic, heard):
        return GIVES_ANSWER
    return REPEAT if repeats(text, (message.text for message in heard), shortest=1) else None


def repeats(text: str, earlier: Iterable[str], shortest: int = SHORT) -> bool:
    return _held(_word_pairs(text), map(_word_pairs, deque(earlier, maxlen=RECALL)), shortest)


def gives_answer(text: str, topic: Topic, heard: Sequence[Message]) -> bool:
    """Whether the text brings up the key before any student has, or confirms it afterwards."""
    key = _terms(topic.answer or "")
    used = key & _terms(text)
    new = used - _terms(" ".join([topic.text, *(message.text for message in heard)]))
    most = bool(key) and len(used) >= 0.6 * len(key)
    return any(term[0].isdigit() for term in new) or (most and bool(new or _ASSERTS.search(text)))


def _held(pairs: frozenset[Pair], earlier: Iterable[Set[Pair]], shortest: int = SHORT) -> bool:
    least = REPEAT_SHARE * len(pairs)
    return len(pairs) >= shortest and any(len(pairs & other) >= least for other in earlier)


def _form_fault(text: str, others: Iterable[str], present: Sequence[str]) -> str | None:
    if not text.strip():
        return EMPTY
    if len(text.split()) > MAX_WORDS:
        return TOO_LONG
    if ":" in text and any(re.search(rf"(?:^|[.!?\n\"]\s*){re.escape(name)}:", text) for name in others):
        return SPEAKS_FOR_ANOTHER
    if _DIRECTION.search(text):
        return STAGE_DIRECTION
    if _ASSISTANT.search(text):
        return ASSISTANT_TALK
    if "@" not in text:
        return None
    known = {
        word for name in (*present, TUTOR, "all", "everyone") for word in re.findall(r"\w+", name.lower())
    }
    return ABSENT_STUDENT if set(re.findall(r"(?<!\w)@(\w+)", text.lower())) - known else None


@lru_cache(2**12)
def _word_pairs(text: str) -> frozenset[Pair]:
    words = _WORD.findall(text.casefold())
    return frozenset(zip(["", *words], words, strict=False))


def _terms(text: str) -> set[str]:
    # A capital "A" may be a card or an option, so filler is dropped before case is.
    words = _WORD.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))  # 1,650 is 1650
    return {word.casefold() for word in words if word not in _FILLER and word != "The"}
