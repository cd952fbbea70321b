"""The base of all settings: frozen, strict about names, and read from keywords or TOML."""

import tomllib
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from tutorium.errors import TutoriumError, explain, suggest
from tutorium.files import StrPath, read_text

T = TypeVar("T")

# Settings are also given as Python programs and the command line have them.
Name = Annotated[T, BeforeValidator(lambda name: name and str(name))]  # of a model, which may be a Path
Several = Annotated[
    tuple[T, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
Table = Annotated[T, BeforeValidator(lambda table: dict(table) if isinstance(table, list) else table)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=(), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in (given := plain_names(given)):
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting '{name}'. {suggest(name, cls.model_fields)}")
        return given

    @classmethod
    def of(cls, config: StrPath | None = None, **given: Any) -> Self:
        """Settings from a TOML file and keywords, which win. A keyword of None counts as not given."""
        stated = plain_names(read_toml(config)) if config else {}
        stated |= {name: value for name, value in given.items() if value is not None}
        try:
            return cls(**stated)
        except ValidationError as error:
            raise TutoriumError(f"{config}: {explain(error)}" if config else explain(error)) from None


def plain_names(table: dict[str, Any]) -> dict[str, Any]:
    """People copy names from flags, so "Tutor-Model" is tutor_model."""
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


def read_toml(path: StrPath) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise TutoriumError(
            f"{where} is not valid TOML: {error}. Text needs straight quotes, and a Windows path single ones."
        ) from None
