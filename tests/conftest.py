import signal
import sys

import pytest

from tests.scripted import random_model
from tutorium.cli.main import main
from tutorium.datasets.rooms import read_rooms

# A background job ignores Ctrl-C, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def starter():
    """A few labelled rooms, fresh for each test."""
    rooms = read_rooms("starter:train")
    return [next(rooms) for _ in range(6)]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `tutorium ARGS...` in this process. Gives (exit status, standard output, standard error)."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["tutorium", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        status = stop.value.code
        return (1, out, err + status) if isinstance(status, str) else (status or 0, out, err)

    return run


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a two-layer Llama with random weights and a real tokenizer."""
    return random_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def short(starter):
    """The starter rooms, cut to where training on them takes a moment."""
    for length, room in zip((13, 9, 14, 8, 12, 10), starter, strict=True):
        del room.messages[length:]
    return starter
