import sys

import pytest

from tutorium.cli.main import main
from tutorium.datasets.rooms import read_rooms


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
