"""Small models as JSON files: readable, and safe to open whoever made them."""

import hashlib
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from tutorium.errors import TutoriumError, explain
from tutorium.files import StrPath, read_text, write_text


class Saved(BaseModel):
    format: Literal[1] = 1

    def digest(self) -> str:
        """Tells this model from others, whose labels may have the same names and mean something else."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]

    def save(self, out: StrPath, *, overwrite: bool = False) -> None:
        write_text(out, self.model_dump_json(), overwrite)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            return cls.model_validate_json(read_text(path))
        except ValidationError as error:
            raise TutoriumError(
                f"{path} is not a saved {cls.__name__} ({explain(error)}). Name the file that was written "
                "when the model was made."
            ) from None
