"""The scheme that the tutor applies and the students report in. `codebook.toml` holds the default."""

import hashlib
import tomllib
from collections import Counter
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tutorium.errors import TutoriumError, explain
from tutorium.files import StrPath, read_text
from tutorium.settings import read_toml

DEFAULT_FILE = Path(__file__).with_name("codebook.toml")
NONE, WAIT, SPEAK = "none", "wait", "speak"


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    word: str = Field(pattern=r"^\w+$")  # what a model answers with, since an id takes several tokens


class Code(Entry):
    """A trigger or a regulation code."""

    id: str
    meaning: str


class Issue(Entry):
    id: str
    name: str
    shows: str
    move: str


class Stage(Entry):
    id: int
    name: str
    meaning: str
    issues: tuple[Issue, ...] = Field(min_length=1)


class Codebook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    silence: str  # when the tutor keeps quiet
    feedback: str  # what good feedback is
    stages: tuple[Stage, ...] = Field(min_length=1)
    triggers: tuple[Code, ...] = Field(min_length=1)
    self_regulation: tuple[Code, ...] = Field(min_length=1)
    co_regulation: tuple[Code, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        issues = [issue for stage in self.stages for issue in stage.issues]
        for entries in (self.stages, issues, self.triggers, self.self_regulation + self.co_regulation):
            ids = [f"id '{entry.id}'" for entry in entries]
            words = [f"word '{word}'" for word in (NONE, WAIT, SPEAK, *(entry.word for entry in entries))]
            name, count = Counter(ids + words).most_common(1)[0]
            if count > 1:
                raise ValueError(f"the {name} is used twice. Give each entry its own.")
        return self

    @cached_property
    def stage(self) -> dict[int, Stage]:
        return {stage.id: stage for stage in self.stages}

    @cached_property
    def issue(self) -> dict[str, Issue]:
        return {issue.id: issue for stage in self.stages for issue in stage.issues}

    @cached_property
    def stage_of(self) -> dict[str, Stage]:
        """By issue id."""
        return {issue.id: stage for stage in self.stages for issue in stage.issues}

    @cached_property
    def trigger(self) -> dict[str, Code]:
        return {trigger.id: trigger for trigger in self.triggers}

    @cached_property
    def code(self) -> dict[str, Code]:
        return {code.id: code for code in self.self_regulation + self.co_regulation}

    @cached_property
    def version(self) -> str:
        """Its name and a hash of its content, as recorded in the rooms made with it."""
        return f"{self.name}@{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]}"

    def fault(self, stage: int, issue: str | None, trigger: str | None = None) -> str | None:
        """What makes a verdict illegal under this scheme, if anything does."""
        if stage not in self.stage:
            return f"the codebook has no stage {stage}"
        if issue is not None and self.stage_of.get(issue) is not self.stage[stage]:
            return f"the codebook has no issue {issue} in stage {stage}"
        if trigger is not None and trigger not in self.trigger:
            return f"the codebook has no trigger '{trigger}'"
        return None


@cache
def default_codebook() -> Codebook:
    return Codebook(**tomllib.loads(DEFAULT_FILE.read_text(encoding="utf-8")))


def read_codebook(path: StrPath | Codebook | None) -> Codebook:
    if path is None or isinstance(path, Codebook):
        return path or default_codebook()
    try:
        if Path(path).suffix == ".json":
            return Codebook.model_validate_json(read_text(path))
        return Codebook(**read_toml(path))
    except ValidationError as error:
        raise TutoriumError(f"{path}: {explain(error)}") from None
