"""Every prompt and answer, built once for serving, training and export alike.

A prompt is constant text, then the topic and the transcript, then a short question. Whatever changes from
one request to the next comes last, so everything asked about a room shares a prefix.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from jinja2 import DictLoader, Environment, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from tutorium.codebook import NONE, SPEAK, WAIT, Codebook, Issue, default_codebook, read_codebook
from tutorium.errors import TutoriumError, suggest
from tutorium.files import StrPath, existing, read_text
from tutorium.models.folder import ModelSource, Role
from tutorium.models.model import Chat, estimate_tokens
from tutorium.models.tokens import ChatTokenizer
from tutorium.prompts.defuse import defuse, student_name
from tutorium.prompts.window import window_start
from tutorium.room import TUTOR, Judgment, Message, Room, Student
from tutorium.settings import Settings, parse_toml

TEMPLATES = Path(__file__).with_name("templates")
DEFAULT_WINDOW = 8192
RESERVE = 640  # tokens of the window kept for the question and the answer
CONTINUE, CLOSE = "continue", "close"


class Answers(Settings):
    verdict: str
    why: str
    feedback: str
    codes: str
    knowledge: str
    steps: dict[str, tuple[str, str]]


def read_templates(folder: StrPath | None = None, shipped: Path = TEMPLATES) -> dict[str, str]:
    """The shipped templates by file name, each replaced by the one in `folder` if it has one."""
    files = (path for path in sorted(shipped.iterdir()) if path.suffix in (".jinja", ".toml"))
    templates = {path.name: path.read_text(encoding="utf-8") for path in files}
    for path in sorted(existing(folder).iterdir()) if folder else ():
        if path.name in templates:
            templates[path.name] = read_text(path)
        elif path.suffix == ".jinja":
            raise TutoriumError(f"{path} is not a template that is used. {suggest(path.name, templates)}")
    return templates


@dataclass(frozen=True)
class Prompts:
    codebook: Codebook = field(default_factory=default_codebook)
    templates: Mapping[str, str] = field(default_factory=read_templates)
    codebook_in_prompt: bool = True  # a tuned model has learned it, and is faster without
    window: int = DEFAULT_WINDOW
    count: Callable[[str], int] = estimate_tokens

    @classmethod
    def trained(cls, source: ModelSource) -> Self:
        """The prompts that a trained folder learned from."""
        assert source.folder and source.manifest
        folder, manifest = source.folder / "prompts", source.manifest
        codebook = read_codebook(folder / "codebook.json")
        return cls(codebook, read_templates(folder), manifest.codebook_in_prompt, manifest.window)

    def save(self, trained_folder: Path) -> None:
        folder = trained_folder / "prompts"
        folder.mkdir(parents=True, exist_ok=True)
        files = {**self.templates, "codebook.json": self.codebook.model_dump_json(indent=1)}
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

    def fitted(self, context: int, count: Callable[[str], int]) -> Self:
        """For a model that reads `context` tokens, and counts them with `count`."""
        return replace(self, window=min(self.window, context), count=count)

    def check_words(self, tokens: ChatTokenizer) -> None:
        """Refuse a codebook in which two words of one choice start with the same token."""
        book = self.codebook
        for entries in (book.stages, book.triggers, book.self_regulation, book.co_regulation):
            tokens.options(self.answers.verdict, [entry.word for entry in entries])
        for stage in book.stages:
            tokens.options(self.answers.verdict, [NONE, *(issue.word for issue in stage.issues)])

    # The tutor's stream: no personas, knowledge, cues or answer key. `at` is the message being judged.

    def verdict(self, room: Room, at: int, judgment: Judgment | None = None) -> Chat:
        """With a judgment, the whole answer; without, its opening."""
        words = self.verdict_words(judgment) if judgment else []
        return self.ask("tutor", room, at + 1, "verdict", " ".join([self.answers.verdict, *words]))

    def stepwise(self, room: Room, at: int) -> Chat:
        return self.ask("tutor", room, at + 1, "stepwise", "")

    def reasoned(self, chat: Chat, reason: str, before_choice: str) -> Chat:
        return chat.then(f" {defuse(reason)}\n{before_choice}")

    def feedback(
        self, room: Room, at: int, issue: str, why: str | None = None, feedback: str | None = None
    ) -> Chat:
        """The answer runs up to the first part that is not given: the reason, then the feedback."""
        lines = [f"{self.answers.why} {defuse(why)}"] if why else []
        if why or feedback:
            lines.append(f"{self.answers.feedback} {defuse(feedback or '')}".rstrip())
        answer = "\n".join(lines) or self.answers.why
        return self.ask("tutor", room, at + 1, "feedback", answer, issue=self.codebook.issue[issue])

    def verdict_words(self, judgment: Judgment) -> list[str]:
        stage = self.codebook.stage[judgment.stage].word
        if judgment.issue is None:
            return [stage, NONE]
        words = [stage, self.codebook.issue[judgment.issue].word, SPEAK if judgment.intervene else WAIT]
        if judgment.intervene and judgment.trigger:
            words.append(self.codebook.trigger[judgment.trigger].word)
        return words

    # The students' stream: no codebook issues, verdicts or others' knowledge. `at` is the message to write.

    def student(
        self,
        room: Room,
        at: int,
        student: Student,
        cue: str | None,
        words: Sequence[str] = (),
        text: str = "",
    ) -> Chat:
        """The answer runs up to the first part that is not given: the words of its focus, then the text."""
        answer = " ".join([self.answers.codes, *words])
        if words:
            answer += f"\n{student_name(student.name)}: {defuse(text)}".rstrip()
        issue: Issue | None = self.codebook.issue[cue] if cue else None
        return self.ask("student", room, at, "student", answer, cue=issue, **_persona(student))

    def knowledge(self, room: Room, student: Student) -> Chat:
        return self.ask("student", room, 0, "knowledge", self.answers.knowledge, **_persona(student))

    # What both streams are made of.

    def ask(self, role: Role, room: Room, seen: int, question: str, answer: str, **values: Any) -> Chat:
        """The role's system text and the first `seen` messages, then the template named `question`."""
        start = self.start(role, room, seen)
        transcript = self._transcript(room, [_line(message) for message in room.messages[start:seen]], start)
        return Chat(self._system[role], f"{transcript}\n{self._render(question, **values)}", answer)

    def start(self, role: Role, room: Room, seen: int) -> int:
        """How many early messages the window leaves out."""
        fixed = self.count(self._system[role]) + self.count(self._transcript(room, [], 1))
        budget = self.window - fixed - min(RESERVE, self.window // 4)
        if budget <= 0:
            raise TutoriumError(
                f"Room {room.id}: the instructions and the topic take {fixed} tokens, which leaves no room "
                f"in a window of {self.window}. Shorten the topic, or use a model with a longer context."
            )
        return window_start([self.count(_line(message)) + 1 for message in room.messages[:seen]], budget)

    @cached_property
    def version(self) -> str:
        """A hash of the templates, as recorded in the rooms made with them."""
        return hashlib.sha256(json.dumps(self.templates, sort_keys=True).encode()).hexdigest()[:8]

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(**parse_toml(self.templates["answers.toml"], "answers.toml"))

    @cached_property
    def _system(self) -> dict[str, str]:
        return {role: self._render(f"{role}-system") for role in ("tutor", "student")}

    @cached_property
    def _jinja(self) -> Environment:
        # Sandboxed, because a trained folder from someone else brings its own templates.
        return SandboxedEnvironment(
            loader=DictLoader(self.templates), undefined=StrictUndefined, trim_blocks=True, auto_reload=False
        )

    def _transcript(self, room: Room, lines: list[str], start: int) -> str:
        topic, names = defuse(room.topic.text), [student_name(student.name) for student in room.students]
        return self._render("transcript", topic=topic, students=names, lines=lines, shortened=start > 0)

    def _render(self, template: str, /, **values: Any) -> str:
        values |= {"codebook": self.codebook, "codebook_in_prompt": self.codebook_in_prompt}
        try:
            return self._jinja.get_template(f"{template}.jinja").render(values).strip()
        except (TemplateError, TypeError, ArithmeticError) as error:
            raise TutoriumError(f"{template}.jinja: {error}. Compare it with the shipped template.") from None


def _line(message: Message) -> str:
    return f"{TUTOR if message.role == 'tutor' else student_name(message.speaker)}: {defuse(message.text)}"


def _persona(student: Student) -> dict[str, Any]:
    return {
        "name": student_name(student.name),
        "profile": defuse(student.profile or ""),
        "knowledge": [defuse(fact) for fact in student.knowledge],
    }
