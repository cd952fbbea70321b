"""What makes a candidate unfit: the tutor's own checks, and those of Vasselli et al. (BEA 2023)."""

import re
from collections.abc import Sequence

from tutorium.agents.checks import GIVES_ANSWER, feedback_fault, gives_answer, repeats
from tutorium.agents.replies.candidates import Moment

STUDENT_VOICE, PROFANITY, NOT_FOR_CHAT = "student's voice", "profanity", "not for a text chat"
RECITES = "recites its prompt"

NUMBER = re.compile(r"\d+(?:[.,/]\d+)*")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")

_LABEL = re.compile(r"^(?:\d[.)]\s+)?(?:\W{0,2}(?:teacher|tutor|feedback)\W{0,2}:\**\s*)?", re.IGNORECASE)
_STUDENT = re.compile(
    r"(?:^|[.!?]\s+)\W*(?:(?:student|learner|pupil)(?: \w)?\W{0,2}:|my answer is|i (?:don'?t|do not) get it)"
    r"|\b(?:thanks|thank you|sorry|yes|ok|okay),? (?:teacher|tutor|sir|miss)\s*[.,!]"
    r"|\b(?:is|check) my (?:answer|homework)\b",
    re.IGNORECASE,
)
# Published lists hold a lesson's own words, such as "slope", "organ" and "fat". These have no such use.
_PROFANE = re.compile(
    r"\b(?:\w*f[u*]ck\w*|f\*+k\w*|(?:bull|horse|dip)?sh[i*]t(?:s|ty|e|head\w*)?|bitch\w*|cunts?|bastards?"
    r"|a(?:ss|rse)holes?|(?:dumb|jack)ass\w*|dickheads?|wank(?:er|ing)s?|twats?|bollocks|piss(?:ed|ing)?"
    r"|(?:god)?damn(?:ed|it)?|crap(?:py)?|sluts?|whores?|retards|nigg(?:er|a)s?|faggots?|wtf|stfu)\b",
    re.IGNORECASE,
)
_SPOKEN_OR_SEEN = re.compile(
    r"\b(?:repeat after me|try repeating|practi[cs]e (?:\w+ ){0,2}(?:pronunciation|pronouncing)"
    r"|(?:say|read|repeat) (?:\w+ ){1,3}(?:aloud|out loud) (?:to|for|with|after) me|let me hear you"
    r"|listen (?:carefully )?(?:to|as) (?:me|i|this (?:audio|recording|clip))|watch (?:me|this video)"
    r"|(?:raise|put up) your hands?|come (?:up )?to the (?:white|black)?board"
    r"|turn (?:on your (?:camera|mic\w*)|to your neighbou?r))\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"\b(?:the|our) (?:(?:correct|right|final|best|actual) )?(?:answer|solution|result)"
    r" (?:here )?(?:is|would be|should be)\b(?! (?:not|in|to)\b)",
    re.IGNORECASE,
)
_WORKED_OUT = re.compile(rf"(?:=|\bequals|\bwhich (?:is|gives|makes))\s*[$£€]?({NUMBER.pattern})")


def cleaned(text: str) -> str:
    """Without the number, speaker's label and quotation marks that models put around a message."""
    text = _LABEL.sub("", text.strip())
    return text[1:-1] if re.fullmatch(r'["“][^"“”]*["”]', text) else text


def candidate_fault(text: str, moment: Moment, asked: Sequence[str] = ()) -> str | None:
    """The first fault. `asked` is the instructions and examples that the text was written from."""
    if fault := feedback_fault(text, moment.room, moment.at):
        return fault
    if announces_answer(text, moment):
        return GIVES_ANSWER
    if repeats(text, [moment.room.topic.text, *asked]):
        return RECITES
    if _STUDENT.search(text.replace("’", "'")):
        return STUDENT_VOICE
    # A lesson may be about such a word.
    if any(word.casefold() not in moment.room.topic.text.casefold() for word in _PROFANE.findall(text)):
        return PROFANITY
    return NOT_FOR_CHAT if _SPOKEN_OR_SEEN.search(text) else None


def announces_answer(text: str, moment: Moment) -> bool:
    """Whether the text declares an answer, or works out a number that nobody has said. It needs no key."""
    if any(_ANNOUNCES.search(part) and not part.endswith("?") for part in SENTENCE_END.split(text)):
        return True
    if not (results := _WORKED_OUT.findall(text)):
        return False
    said = " ".join([moment.room.topic.text, *(message.text for message in moment.heard)])
    return not set(results) <= set(NUMBER.findall(said))


def gives_away(text: str, moment: Moment) -> bool:
    return announces_answer(text, moment) or gives_answer(text, moment.room.topic, moment.heard)
