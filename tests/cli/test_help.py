import subprocess
import sys

import pytest

from tutorium.cli.main import COMMANDS

HEAVY = {"torch", "pandas", "sklearn", "transformers", "openai", "fastapi"}
GROUPS = {
    "moves": ("train", "tag", "evaluate"),
    "acts": ("cluster", "evaluate"),
    "strategy": ("fit", "evaluate"),
    "reply": ("generate", "rank", "train", "evaluate"),
}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tutorium", "--help"]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize(
    "command", [*COMMANDS, *(f"{group} {name}" for group, names in GROUPS.items() for name in names)]
)
def test_every_command_has_help(cli, command):
    status, out, _ = cli(*command.split(), "--help")
    assert status == 0
    assert f"tutorium {command}" in out
