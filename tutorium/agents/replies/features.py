"""What a linear ranker sees of a reply: its wording, its form, and how it bears on what was just said.

Features depend on one moment and one text alone, so cross-validation can compute them once without a leak.
They never use the answer key, a reply's author, or anything after the moment.
"""

import math
import re
from collections.abc import Sequence, Set
from itertools import pairwise

from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.filters import NUMBER, SENTENCE_END, announces_answer

Features = dict[str, float]

MEASURE = "#"  # starts the name of a feature that is a measurement rather than a piece of wording
RECENT = 4  # messages
STEM = 5  # letters of a word that count
HORIZON = 60  # messages, so that a long lesson costs no more for each reply than a short one

_TOKEN = re.compile(rf"{NUMBER.pattern}|[^\W\d]+(?:'\w+)?|[?!.,:;=]")
_LONG_WORD = re.compile(r"[^\W\d]{4,}")
_FILLER = frozenset(
    _LONG_WORD.findall("""
    about also been could does from have here into just like more much only should some than that their them
    then there these they this those very were what when where which will with would your
    """)
)
_PROPER = re.compile(r"(?:@|[a-z,] )([A-Z][a-z]+)")


def features(moment: Moment, texts: Sequence[str]) -> list[Features]:
    heard, issue = moment.heard[-HORIZON:], moment.issue
    sources = {
        "last message": heard[-1].text,
        "recent messages": " ".join(message.text for message in heard[-RECENT:]),
        "students": " ".join(message.text for message in heard if message.role == "student"),
        "tutor": " ".join(message.text for message in heard if message.role == "tutor"),
        "topic": moment.room.topic.text,
        "issue": f"{issue.name} {issue.shows} {issue.move}" if issue else "",
    }
    subjects = {name: _subject(text) for name, text in sources.items()}
    numbers = {name: set(NUMBER.findall(text)) for name, text in sources.items()}
    names = {word for student in moment.room.students for word in _tokens(student.name)}
    names = {word for word in names if word.isalpha()} - {"student"}  # "Student 2" is no one's name
    known = names.union(*(_tokens(text) for text in sources.values()))
    phrases = set(pairwise(_tokens(sources["recent messages"])))
    rows = []
    for text in texts:
        tokens, subject, figures = _tokens(text), _subject(text), set(NUMBER.findall(text))
        measures = _form(text, tokens) | {
            "announces the answer": announces_answer(text, moment),
            "names a student": not names.isdisjoint(tokens),
            "names the last speaker": bool(names.intersection(tokens, _tokens(heard[-1].speaker))),
            "names a stranger": any(name.casefold() not in known for name in _PROPER.findall(text)),
            "new words": len(subject.difference(*subjects.values())) / max(len(subject), 1),
            "new numbers": math.log1p(len(figures.difference(*numbers.values()))),
            "echo": len(phrases.intersection(pairwise(tokens))) / max(len(tokens), 1),
        }
        for name in sources:
            measures[f"words of {name}"] = _cosine(subject, subjects[name])
            measures[f"numbers of {name}"] = _cosine(figures, numbers[name])
        plain = ["0" if token[0].isdigit() else "NAME" if token in names else token for token in tokens]
        row = _unit({*plain, *map(" ".join, pairwise(["^", *plain, "$"]))})
        if issue:
            row |= _unit({f"{issue.name}|{word}" for word in subject - _subject(" ".join(names))})
        rows.append(row | {MEASURE + name: float(value) for name, value in measures.items() if value})
    return rows


def _form(text: str, tokens: list[str]) -> Features:
    pairs, length = list(pairwise(tokens)), math.log1p(len(text.split()))
    return {
        "length": length,
        "distance from 30 words": (length - math.log1p(30)) ** 2,
        "sentences": math.log(len(SENTENCE_END.split(text.strip()))),
        "questions": math.log1p(text.count("?")),
        "ends in a question": text.rstrip().endswith("?"),
        "repeats itself": 1 - len(set(pairs)) / len(pairs) if pairs else 0,
    }


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold().replace("’", "'"))


def _subject(text: str) -> set[str]:
    return {word[:STEM] for word in _LONG_WORD.findall(text.casefold()) if word not in _FILLER}


def _cosine(one: Set[str], other: Set[str]) -> float:
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)


def _unit(terms: Set[str]) -> Features:
    # Sorted, because the order of a set changes between runs, and with it the last digit of a sum.
    return dict.fromkeys(sorted(terms), 1 / math.sqrt(len(terms) or 1))
