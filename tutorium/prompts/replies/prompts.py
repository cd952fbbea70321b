"""The ensemble's prompts for one moment. They differ only after the transcript."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tutorium.codebook import Issue
from tutorium.errors import TutoriumError
from tutorium.files import StrPath
from tutorium.models.model import Chat
from tutorium.prompts.defuse import defuse
from tutorium.prompts.prompts import Prompts, read_templates
from tutorium.room import TUTOR, Room
from tutorium.settings import parse_toml


def read_reply_templates(folder: StrPath | None = None) -> dict[str, str]:
    return read_templates(folder, Path(__file__).parent)


class ReplyPrompts:
    """With an issue they ask for group feedback, under the system text that the tutor's verdicts have."""

    def __init__(
        self,
        prompts: Prompts,
        templates: Mapping[str, str],
        room: Room,
        at: int,
        issue: Issue | None,
        why: str | None,
    ) -> None:
        self.room, self.at, self.issue, self.why, self.tutor = room, at, issue, why, prompts
        spoke_last = room.messages[at].role
        self.situation = "group" if issue else "reply" if spoke_last == "student" else "continuation"
        system = {} if issue else {"tutor-system.jinja": templates["dialogue-system.jinja"]}
        self.prompts = replace(prompts, templates={**prompts.templates, **templates, **system})

    def plain(self) -> Chat:
        if self.issue:
            return self.tutor.feedback(self.room, self.at, self.issue.id, self.why)
        return self.ask("plain")

    def several(self, written: Sequence[str]) -> Chat:
        lines = [f"{number}. {defuse(text)}\n" for number, text in enumerate(written, 1)]
        return self.ask("several", answer=f"{''.join(lines)}{len(lines) + 1}.")

    def examples(self, good: str | None = None) -> Chat:
        """Asks for a good example or, given that, for a bad one."""
        return self.ask("examples", answer=f"Teacher: {defuse(good)}\nChatbot:" if good else "Teacher:")

    def fixed_examples(self) -> tuple[str, str]:
        try:
            pair = parse_toml(self.prompts.templates["examples.toml"], "examples.toml")[self.situation]
            return str(pair["good"]), str(pair["bad"])
        except (KeyError, TypeError):
            raise TutoriumError(f"examples.toml: give [{self.situation}] a `good` and a `bad`.") from None

    def ask(self, way: str, examples: tuple[str, str] | None = None, answer: str = f"{TUTOR}:") -> Chat:
        good, bad = map(defuse, examples or ("", ""))
        values = {"way": way, "good": good, "bad": bad, "issue": self.issue, "why": defuse(self.why or "")}
        return self.prompts.ask("tutor", self.room, self.at + 1, self.situation, answer, **values)
