"""The quality of written replies: for each prompt, for a lone draft, and for the ranker's pick."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from pydantic import BaseModel

from tutorium.agents.replies.candidates import Candidate, Moment, actual_reply, stored_candidates
from tutorium.agents.replies.filters import gives_away
from tutorium.errors import TutoriumError, suggest
from tutorium.evaluation.overlap import compare
from tutorium.evaluation.resampling import Estimate, rate
from tutorium.room import Room

SINGLE, RANKED = "single", "ranked"
PAIRED = ("bertscore", "rouge_l", "words", "asks", "gives_answer")

Measures = dict[str, float]


class Quality(BaseModel):
    """Means over replies. Shares and the two overlap scores are in percent."""

    replies: int
    filtered: float
    picked: int
    bertscore: float | None  # None without references, or when it was not asked for
    rouge_l: float | None
    ranker: float | None
    words: float | None
    asks: float | None  # holds a question
    gives_answer: float | None
    distinct_1: float | None  # over all these replies together, so it falls as they grow in number
    distinct_2: float | None


class Writing(BaseModel):
    moments: int
    unanswered: int  # where every candidate was filtered out
    prompts: dict[str, Quality]  # of all that each wrote, before filtering
    system: dict[str, Quality]  # of the single and the ranked replies
    ranked_minus_single: dict[str, Estimate]  # at the moments that have both
    faults: dict[str, int]


@dataclass
class _Entry:
    room: int
    moment: Moment
    reply: Candidate
    picked: bool
    reference: str | None
    measures: Measures


def score_writing(rooms: Sequence[Room], author: str | None, bertscore: bool, seed: int) -> Writing:
    """The rooms hold ranked replies. The reference is `author`'s reply, or else the room's own tutor's."""
    authors = {reply.by for room in rooms for message in room.messages for reply in message.replies}
    if author and author not in authors:
        raise TutoriumError(f"No reply is by '{author}'. {suggest(author, authors)}")
    entries = [entry for number, room in enumerate(rooms) for entry in _entries(number, room, author)]
    compared = [entry for entry in entries if entry.reference and entry.reply.text]
    texts, references = [one.reply.text for one in compared], [one.reference or "" for one in compared]
    for entry, found in zip(compared, compare(texts, references, bertscore=bertscore), strict=True):
        entry.measures["rouge_l"] = found.rouge_l
        if found.bertscore is not None:
            entry.measures["bertscore"] = found.bertscore
    by_prompt = defaultdict(list)
    for entry in entries:
        by_prompt[entry.reply.prompt or ""].append(entry)
    single, ranked = [one for one in entries if one.reply.single], [one for one in entries if one.picked]
    moments = len({entry.moment for entry in entries})
    return Writing(
        moments=moments,
        unanswered=moments - len(ranked),
        prompts={name: _quality(by_prompt[name]) for name in sorted(by_prompt)},
        system={name: _quality(own) for name, own in {SINGLE: single, RANKED: ranked}.items() if own},
        ranked_minus_single=_differences(ranked, single, seed),
        faults=dict(Counter(one.reply.fault for one in entries if one.reply.fault).most_common()),
    )


def distinct(texts: Iterable[str], n: int) -> float | None:
    """Different n-grams in percent of all words (Li et al., 2016), for n of 1 or 2."""
    split = [re.findall(r"\w+(?:'\w+)?", text.casefold()) for text in texts]
    grams = {gram for words in split for gram in (words if n == 1 else pairwise(words))}
    return 100 * len(grams) / sum(map(len, split)) if any(split) else None


def _entries(number: int, room: Room, author: str | None) -> Iterable[_Entry]:
    for at in range(len(room.messages)):
        moment, stored = Moment(room, at), stored_candidates(room, at)
        reference = (
            next((one.text for one in stored if one.by == author), None) if author else actual_reply(room, at)
        )
        for place, reply in enumerate(one for one in stored if one.prompt):
            measures: Measures = {} if reply.score is None else {"ranker": reply.score}
            if text := reply.text:
                measures["words"] = len(text.split())
                measures |= {"asks": 100 * ("?" in text), "gives_answer": 100 * gives_away(text, moment)}
            yield _Entry(number, moment, reply, place == 0 and not reply.fault, reference, measures)


def _quality(entries: Sequence[_Entry]) -> Quality:
    def mean(name: str) -> float | None:
        values = [entry.measures[name] for entry in entries if name in entry.measures]
        return fmean(values) if values else None

    texts = [entry.reply.text for entry in entries]
    return Quality(
        replies=len(entries),
        filtered=100 * fmean(entry.reply.fault is not None for entry in entries),
        picked=sum(entry.picked for entry in entries),
        distinct_1=distinct(texts, 1),
        distinct_2=distinct(texts, 2),
        **{name: mean(name) for name in (*PAIRED, "ranker")},
    )


def _differences(ranked: Sequence[_Entry], single: Sequence[_Entry], seed: int) -> dict[str, Estimate]:
    alone, found = {entry.moment: entry.measures for entry in single}, {}
    for name in PAIRED:
        by_room = defaultdict(list)
        for entry in ranked:
            if name in alone.get(entry.moment, ()):
                by_room[entry.room].append(entry.measures[name] - alone[entry.moment][name])
        if by_room:
            gaps = by_room.values()
            found[name] = rate([sum(room) for room in gaps], [len(room) for room in gaps], seed, scale=1)
    return found
