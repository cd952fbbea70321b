"""Discussions kept as plain text: "Name: text" transcripts, Zoom's saved chat, and WebVTT captions."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tutorium.datasets.importers.job import Job, NoDiscussion
from tutorium.datasets.importers.speakers import UNKNOWN, new_message, new_room, role_of
from tutorium.errors import TutoriumError
from tutorium.room import Origin, Room, Topic

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm])?"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[ T]"
_TIME = rf"(?:{_DATE})?{_CLOCK}"
_SAID = re.compile(
    rf"(?:(?:[-*•>]|\d{{1,4}}[.)])\s+|\d{{1,4}}\t)?(?:[\[(]?(?P<before>{_TIME})[\])]?\s*(?:[-–]\s+)?)?"
    r"\**(?P<name>(?(before)[^\s:：*]|[^\W_])[^:：*]{0,60}?)"  # after a time, it may be +44… or 🌸Mia
    rf"(?:\s+[\[(](?P<after>{_TIME})[\])])?\**\s*"
    r"(?::(?!//|(?<=\d:)\d)|：)(?:\*\*)?\s*(?P<text>.*)"
)
_HEADED = re.compile(rf"(?P<name>[^\W\d][^:]{{0,60}}?)(?:\s\s+|\t)(?P<after>{_CLOCK})")  # Teams, Otter
_BRACKETED = re.compile(rf"\[(?P<name>[^\]]{{1,60}})\] (?P<after>{_CLOCK})")  # Zoom's saved captions
_NOTICE = re.compile(rf"{_DATE}{_CLOCK} - ")  # WhatsApp's "Bo left"
_DIRECTED = re.compile(r"(.+?)\s*[\[(]([a-z][^\[\]()]*)[\])]")  # "Ann (laughing)"
_ZOOM = re.compile(
    rf"(?P<time>{_TIME})\s+From\s++(?P<name>.{{1,120}}?)"
    r"(?: +[Tt]o ++(?![^:]* [Tt]o )(?P<to>.{1,120}?))? *:\s*(?P<text>.*)"
)
_PRIVATE = re.compile(r"\((direct message|privately)\)", re.I)
_REACTION = re.compile(r'(Reacted to ["“].*["”] with|Removed an? .* (reaction )?from ["“])', re.S)
_REPLY = re.compile(r'Replying to ["“](.*?)["”]:?\n+', re.S)
_TIMING = re.compile(r"\s*([\d:]+[.,]\d+)\s*-->")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s++([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<[\d:.]+>")
_ASIDE = re.compile(
    r"note|nb|ps|edit|(example|answer|hint|reason|pro|con)s?|total|(first|second|third)(ly)?|finally|also|but"
    r"|conclusion|summary|evidence|claim|source|(step|option) \w+|.*[?!;=].*",
    re.I,
)
TOPIC_LINES = {"topic", "question", "task"}
ROLL_LINES = {"participants", "attendees"}
FACT_LINES = {"title", "subject", "date", "time", "course", "location", "duration"} | ROLL_LINES


@dataclass
class _Turn:
    line: int
    speaker: str
    time: str | None
    lines: list[str] = field(default_factory=list)
    private: bool = False


def is_captions(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT") or any(map(_TIMING.match, text[:200].splitlines()[:3]))


def read_transcript(text: str, path: Path, job: Job) -> Room:
    lines = re.split(r"\r\n?|\n", text)
    if is_captions(text):
        source, turns = "captions", list(_cues(lines, path, job))
    elif any(_ZOOM.fullmatch(line.strip()) for line in lines[:30]):
        source, turns = "zoom-chat", _zoom_turns(lines, job)
    else:
        source, turns = "transcript", _named_turns(lines, job)
    topic, details = Topic(text=""), {}
    while turns and _is_heading(turns[0]):
        key, said = turns[0].speaker.lower(), "\n".join(turns.pop(0).lines).strip()
        if key in TOPIC_LINES and not topic.text:
            topic.text = said
        else:
            details[key] = said
    messages = []
    speakers = {turn.speaker for turn in turns}
    for turn in turns:
        said, columns = "\n".join(turn.lines).strip(), {}
        if reply := _REPLY.match(said):
            said, columns = said[reply.end() :], {"replying to": reply[1]}
        if (directed := _DIRECTED.fullmatch(turn.speaker)) and directed[1] in speakers:
            turn.speaker, columns["aside"] = directed.groups()
        if turn.private or not said or _REACTION.match(said):
            job.skip("sent in private" if turn.private else "a reaction" if said else "with no text")
        else:
            where = f"{path}, line {turn.line}"
            messages.append(new_message(where, turn.speaker, said, job, time=turn.time, columns=columns))
    if not turns:
        raise NoDiscussion(
            f"{path} holds no discussion. Start each message with 'Name: ', or head a table's columns "
            "'speaker' and 'text'."
        )
    return new_room(str(path), path.stem, messages, topic, Origin(source=source, details=details))


def _named_turns(lines: list[str], job: Job) -> list[_Turn]:
    starts = {number: turn for number, line in enumerate(lines, 1) if (turn := _start(number, line.strip()))}
    speakers = {turn.speaker for turn in starts.values() if turn.time}
    # Where most messages carry a time, a line without one is no new speaker. Nor is an indented line.
    timed = sum(bool(turn.time) for turn in starts.values()) * 2 > len(starts)
    margin = min((_indent(lines[number - 1]) for number in starts), default=0)
    heard = Counter(
        turn.speaker for number, turn in starts.items() if _indent(lines[number - 1]) <= margin + 1
    )
    speakers |= {name for name, times in heard.items() if _is_name(name, times) and (times > 2 or not timed)}
    turns: list[_Turn] = []
    for number, line in enumerate(lines, 1):
        turn = starts.get(number)
        at_top = not turns or _is_heading(turns[-1])
        if turn and (at_top if _is_heading(turn) else turn.speaker in speakers):
            turns.append(turn)
        elif not turn and _NOTICE.match(line):
            job.skip("a notice with no speaker")
        else:
            job.note("Lines with a colon that went on with the message above", bool(turn and turns))
            _go_on(turns, line, job)
    return turns


def _start(number: int, line: str) -> _Turn | None:
    """The turn that a line starts, if what stands before its colon turns out to be a speaker."""
    if not (match := _BRACKETED.fullmatch(line) or _SAID.fullmatch(line) or _HEADED.fullmatch(line)):
        return None
    parts = match.groupdict()
    return _Turn(number, parts["name"], parts.get("before") or parts["after"], [parts.get("text", "")])


def _is_heading(turn: _Turn) -> bool:
    return turn.speaker.lower() in TOPIC_LINES | FACT_LINES


def _zoom_turns(lines: list[str], job: Job) -> list[_Turn]:
    turns: list[_Turn] = []
    for number, line in enumerate(lines, 1):
        if match := _ZOOM.fullmatch(line.strip()):
            private = bool(_PRIVATE.search(match["to"] or ""))
            turns.append(_Turn(number, match["name"], match["time"], [match["text"]], private))
        else:
            _go_on(turns, line, job)
    return turns


def _cues(lines: list[str], path: Path, job: Job) -> Iterator[_Turn]:
    """Turns, each made of one speaker's cues up to the end of a sentence."""
    turn = None
    for number, time, payload in _cue_blocks(lines, path, job):
        before, *voiced = _VOICE.split(payload)
        for voice, marked in [(None, before), *zip(voiced[::2], voiced[1::2], strict=True)]:
            said = " ".join(html.unescape(_MARKUP.sub("", marked)).split())
            if voice is None and (named := _SAID.fullmatch(said)) and _is_name(named["name"], 2):
                voice, said = named["name"], named["text"]
            if not said:
                job.skip("with no text", voice is not None or not voiced)
                continue
            job.note("Captions with no speaker, given to the speaker above", voice is None)
            speaker = html.unescape(voice) if voice else turn.speaker if turn else UNKNOWN
            if (
                turn
                and turn.speaker == speaker
                and turn.lines[0][-1] not in ".?!…。？！"
                and len(turn.lines[0]) < 1000
            ):
                turn.lines[0] += f" {said}"
                job.note("Captions joined to the unfinished sentence before them")
            else:
                yield (turn := _Turn(number, speaker, time, [said]))


def _cue_blocks(lines: list[str], path: Path, job: Job) -> Iterator[tuple[int, str, str]]:
    """The line, start time and text of each cue."""
    starts = [at for at, line in enumerate(lines) if "-->" in line and not line.startswith("NOTE")]
    for at, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        if not (timing := _TIMING.match(lines[at])):
            raise TutoriumError(f"{path}, line {at + 1}: write a caption's times as 00:01.000 --> 00:04.000.")
        body = [line.strip() for line in lines[at + 1 : end]]
        if end < len(lines) and body and (body[-1].isdecimal() or body[-2:-1] == [""]):
            body.pop()  # the next cue's identifier
        blocks = "\n".join(body).strip().split("\n\n")
        yield at + 1, timing[1], " ".join(block for block in blocks if not block.lstrip().startswith("NOTE"))


def _go_on(turns: list[_Turn], line: str, job: Job) -> None:
    if turns and not (_is_heading(turns[-1]) and any(turns[-1].lines) and not turns[-1].lines[-1]):
        turns[-1].lines.append(line.strip())
    elif line.strip():
        job.skip("above the first message")


def _is_name(name: str, times: int) -> bool:
    """Tells "Ann Lee:" and "ann:" from "Step 1:" and "My answer is:"."""
    words = re.sub(r"\(.*?\)", "", name).split()
    if _ASIDE.fullmatch(name) or not 0 < len(words) <= 5 or (name.isdecimal() and times == 1):
        return False
    if len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower()):
        return True
    return (
        len(words) == 2
        and (times > 1 or role_of(name) is not None)
        and words[-1] not in ("is", "said", "think")
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
