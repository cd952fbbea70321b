"""Reading a user's text file, and writing a file without harming one that is there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_path

from tutorium.errors import TutoriumError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def listed(paths: Paths | None) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def read_text(path: StrPath) -> str:
    """The text of a file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    matches = from_path(existing(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)  # which fits any bytes
    if match is None:
        raise TutoriumError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(match).removeprefix("\ufeff")


def existing(path: StrPath) -> Path:
    if not Path(path).exists():
        raise TutoriumError(f"{path} does not exist. Check the path.")
    return Path(path)


def vacant(path: StrPath, overwrite: bool = False) -> Path:
    """The path, once it is known that writing there destroys nothing unasked. Call before slow work."""
    path = Path(path)
    if not overwrite and path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise TutoriumError(f"{path} already exists. Choose another name, or pass --overwrite.")
    return path


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Keep other runs from the same output. The system lifts the lock if this process dies."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise TutoriumError(f"Another run is writing {path}. Wait for it, or choose another name.") from None
    with held:
        yield


@contextmanager
def new_file(path: StrPath, overwrite: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block succeeds."""
    path = vacant(path, overwrite)
    if path.is_dir():
        raise TutoriumError(f"{path} is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: StrPath, text: str, overwrite: bool = False) -> None:
    """All of it or, if anything fails, nothing."""
    with new_file(path, overwrite) as draft:
        draft.write_text(text, encoding="utf-8")
