"""Each page's examples, in their order, in a folder that holds only what its reader would bring."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

import tutorium
from tests.docs.belongings import BELONGINGS
from tests.fake_server import fake_server  # noqa: F401
from tutorium.cli.main import app
from tutorium.training.settings import TrainSettings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
INSTALLS = re.compile(r"make |pip |python -m venv|export |source ")
NEEDS_GPUS = re.compile(r"torchrun |accelerate |tutorium serve |.* --(ray|load-in-4bit) ")  # only parsed
OTHERS_FLAGS = {"--max-model-len", "--tensor-parallel-size", "--host", "--nproc-per-node", "--help"}
OTHERS_FLAGS |= {"--disable-usage-stats"}


def test_the_pages_are_found():
    assert len(PAGES) > 20 and set(BELONGINGS) <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, desk, cli, fake_server):  # noqa: F811
    for name, make in BELONGINGS.get(page.name, {}).items():
        make(name)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language != "sh":
            (sample := desk / f"sample.{SUFFIXES.get(language, language)}").write_text(code)
            assert READERS[page.name](sample)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            words = shlex.split(line, comments=True)
            if NEEDS_GPUS.match(line):
                command, arguments = find_command(words[words.index("tutorium") + 1 :])
                command.make_context("tutorium", arguments)
            elif words[:1] == ["tutorium"]:
                words = [fake_server("chat").url if word.startswith("http") else word for word in words]
                status, _, err = cli(*words[1:])
                assert status == 0, f"{line}\n{err}"
            elif not INSTALLS.match(line):
                subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_the_prose_names_exists(page):
    prose = BLOCK.sub("", page.read_text())
    known = OTHERS_FLAGS | flags_of(get_command(app))
    for span in re.findall(r"`([^`]+)`", prose):
        words = span.split()
        flags = flags_of(find_command(words[1:])[0]) | OTHERS_FLAGS if words[0] == "tutorium" else known
        assert set(re.findall(r"(?<!\S)--[a-z][a-z0-9-]*", span)) <= flags, span
        if function := re.match(r"tutorium\.(\w+)\(", span):
            assert function[1] in tutorium.__all__
    for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def find_command(words):
    command = get_command(app)
    while words and hasattr(command, "get_command") and (named := command.get_command(None, words[0])):
        command, words = named, words[1:]
    return command, words


def flags_of(command):
    own = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    names = command.list_commands(None) if hasattr(command, "list_commands") else ()
    return own.union(*(flags_of(command.get_command(None, name)) for name in names))


def topics_or_personas(path):
    return (tutorium.read_personas if path.read_text().startswith("name,") else tutorium.read_topics)(path)


def joined_labels(path):
    return tutorium.import_rooms("talk.txt", "joined.jsonl", labels=[path]).judgments


SUFFIXES = {"text": "txt", "json": "jsonl"}
READERS = {  # of the sample files that a page shows
    "importing.md": joined_labels,
    "recipes.md": lambda path: tutorium.run(path, dry_run=True),
    "rooms.md": lambda path: tutorium.Room.model_validate_json(path.read_text()),
    "topics.md": topics_or_personas,
    "training.md": TrainSettings.of,
}
