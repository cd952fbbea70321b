"""Replacing speakers' names wherever a room holds them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from tutorium.datasets.importers.speakers import STUDENT_WORDS, TITLES, TUTOR_WORDS
from tutorium.datasets.importers.table import HEADERS
from tutorium.datasets.importers.transcripts import ROLL_LINES
from tutorium.datasets.tables import header_key
from tutorium.room import TUTOR, Room

EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_NAMELESS = re.compile(
    rf"({TUTOR_WORDS}|{STUDENT_WORDS}|speaker|class|group|all|everyone|unknown|t|s[sn]?)([ _]?\d*|[ _][a-z])",
    re.I,
)
_NO_PART_OF_A_NAME = re.compile(
    rf"{TUTOR_WORDS}|{STUDENT_WORDS}|{TITLES}|and|the|van|von|de[lnr]?|d[aiu]|l[ae]|s?he|her|him|they|them"
    r"|all|both|whole|many|multiple|several|others?|another|class|group|team|partner|speaker|boy|girl|voice"
    r"|guest|host|iphone|ipad|\w|\d+",
    re.I,
)
# Names that are also everyday words count as names only with a capital or an @.
EVERYDAY = re.compile(
    "will|may|mark|bill|grace|hope|faith|joy|rose|art|max|pat|sue|rob|ray|dawn|frank|chase|chance|drew|grant"
    "|miles|page|summer|april|june|august|young|long|white|black|brown|green|king|an|so|do|to|in|you|can|\\w"
)
_QUESTION = re.compile(r" (you|we|i|it|he|she|they|the|this|that|there)\b", re.I)  # "Will you…", "May I…"
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")  # scripts with no space around a name
# The fields whose values are the codebook's words, a corpus's labels, or credit.
FIXED = {"role", "codes", "issue", "trigger", "kind", "by", "labels", "ratings", "probabilities", "cue"}
FIXED |= {"source", "credit", "licence", "ended", "models", "codebook", "withheld"}
OPEN = {"details", "columns", "traits", "settings"}  # fields whose keys are the user's, and may be names
# Columns that say who the speaker is in another way.
_SPEAKERS = {header_key(header) for header in HEADERS["speaker"]} - {"role", "origin"}
_IDENTIFYING = re.compile(
    r"names?$|^name|birth|^dob$|matric|(?<!micro)phone|mobile|address$|^ip$|^id(no|number)$"
    r"|(student|pupil|learner|candidate|roll)(id|no|nr|number)$"
)
_OF_A_THING = re.compile("group|team|room|file|task|topic|lesson|session|course|code|^act|label|tag")
WORDY_ROOMS = 3
_WORD = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)+")  # Ann-Marie, O'Neil


def name_words(rooms: Iterable[Room]) -> frozenset[str]:
    """The first names and surnames of all who are in the rooms, less those that the rooms use as words."""
    names: set[str] = set()
    as_words: Counter[str] = Counter()  # rooms that write it in lower case, though nobody there is called so
    for room in rooms:
        present = [*_aliases(room), *_roll(room)]
        own = {form for name in present for part in _parts(name) for form in _spellings(part)}
        names |= own
        as_words.update({word for message in room.messages for word in _WORD.findall(message.text)} - own)
    return frozenset(name for name in names if as_words[name] < WORDY_ROOMS)


def identifies(column: str) -> bool:
    key = header_key(column)
    return key in _SPEAKERS or bool(
        _IDENTIFYING.search(key) and not ("name" in key and _OF_A_THING.search(key))
    )


def pseudonymized(room: Room, others: frozenset[str] = frozenset()) -> Room:
    """The room with Student1, Student2… and Tutor for its speakers, and without e-mail addresses.

    `others` are the `name_words` of other rooms, since groups talk about their classmates.
    """
    aliases = _aliases(room)
    heard = {part.lower() for name in aliases for part in _parts(name)}
    silent = [part for name in _roll(room) for part in _parts(name) if part.lower() not in heard]
    replace, stored = _replacer(dict.fromkeys(silent, "Someone") | aliases), room.to_dict()
    for message in stored["messages"]:
        for name in list(filter(identifies, message.get("columns", ()))):
            del message["columns"][name]
    for heading in ROLL_LINES:
        stored["origin"].get("details", {}).pop(heading, None)
    stored = _rewritten(stored, lambda text: _without(others, replace(text)))
    for student, old in zip(stored["students"], room.students, strict=True):
        student["name"] = aliases.get(old.name, old.name)
    for message, said in zip(stored["messages"], room.messages, strict=True):
        message["speaker"] = aliases.get(said.speaker, said.speaker)
    return Room.model_validate(stored)


def _roll(room: Room) -> list[str]:
    """The lines that list who was there, without remarks such as "(Year 9)"."""
    return [re.sub(r"\(.*?\)", "", str(room.origin.details.get(heading, ""))) for heading in ROLL_LINES]


def _aliases(room: Room) -> dict[str, str]:
    roles = {student.name: "student" for student in room.students}
    roles |= {message.speaker: message.role for message in room.messages}
    taken = {name.casefold().replace(" ", "") for name in roles}
    counts: Counter[str] = Counter()
    aliases: dict[str, str] = {}
    for name, role in roles.items():
        while name.strip() and not _NAMELESS.fullmatch(name) and name not in aliases:
            counts[role] += 1
            alias = TUTOR if (role, counts[role]) == ("tutor", 1) else f"{role.title()}{counts[role]}"
            if alias.casefold() not in taken:
                aliases[name] = alias
    return aliases


def _replacer(aliases: dict[str, str]) -> Callable[[str], str]:
    forms: dict[str, str] = {}
    for name, alias in aliases.items():
        for part in _parts(name):
            for form in _spellings(part):
                forms[form] = alias if forms.get(form, alias) == alias else "Someone"  # two share this name
    for name, alias in aliases.items():
        bare = re.sub(r"\s*\(.*?\)", "", name)
        forms |= {
            form: alias for whole in (name, bare, bare.replace(" ", "")) for form in _spellings(whole) if form
        }
    choices = [
        re.escape(form) if _UNSPACED.search(form) else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        for form in sorted(forms, key=len, reverse=True)
    ]
    pattern = re.compile("|".join([f"(?P<email>{EMAIL})", *choices]), re.I)

    def alias_for(match: re.Match[str]) -> str:
        found, form = match[0], match[0].lower()
        if match["email"]:
            return forms.get(form, "[email]")
        mentioned = match.string[match.start() - 1 : match.start()] == "@"
        if EVERYDAY.fullmatch(form) and not mentioned:
            asks = form in ("will", "may", "can", "do") and _QUESTION.match(match.string, match.end())
            if found.islower() or len(found) == 1 or asks:
                return found
        return forms.get(form, "Someone")

    return lambda text: pattern.sub(alias_for, text)


def _without(names: frozenset[str], text: str) -> str:
    """Among so many names some are words too, so only a capital or an @ makes one."""

    def hidden(match: re.Match[str]) -> str:
        word = match[0]
        if word.lower() not in names:
            return word
        mentioned = text[match.start() - 1 : match.start()] == "@"
        return "Someone" if mentioned or (word.istitle() and not EVERYDAY.fullmatch(word.lower())) else word

    return re.sub(r"Someone(?:[ -]Someone)+", "Someone", _WORD.sub(hidden, text)) if names else text


def _parts(name: str) -> list[str]:
    name = re.sub(r"@\S+|[\[(][a-z]+ [^\])]*[\])]", "", name)  # an address, or "(to the class)"
    words = [*_WORD.findall(name), *_COMPOUND.findall(name)]
    return [word for word in words if not _NO_PART_OF_A_NAME.fullmatch(word)]


def _spellings(name: str) -> set[str]:
    apart = unicodedata.normalize("NFD", name.lower())
    forms = {name.lower(), apart, "".join(letter for letter in apart if not unicodedata.combining(letter))}
    return forms | {re.sub("['’]", mark, form) for form in forms for mark in ("'", "’", "")}


def _rewritten(value: Any, replace: Callable[[str], str], open: bool = False) -> Any:
    if isinstance(value, str):
        return replace(value)
    if isinstance(value, list):
        return [_rewritten(item, replace, open) for item in value]
    if isinstance(value, dict) and open:
        return {replace(key): _rewritten(item, replace, open) for key, item in value.items()}
    if isinstance(value, dict):
        return {
            key: item if key in FIXED else _rewritten(item, replace, key in OPEN)
            for key, item in value.items()
        }
    return value
