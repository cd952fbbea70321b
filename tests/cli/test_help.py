import os
import subprocess
import sys
from importlib.metadata import version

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


def test_no_library_reports_usage():
    off = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
    off |= {"VLLM_NO_USAGE_STATS": "1", "RAY_USAGE_STATS_ENABLED": "0"}
    code = f"import os, tutorium; assert {off}.items() <= dict(os.environ).items()"
    clean = {name: value for name, value in os.environ.items() if name not in off}
    subprocess.run([sys.executable, "-c", code], env=clean, check=True)


def test_the_version_is_shown_and_a_misspelt_command_is_guessed(cli):
    assert cli("--version")[:2] == (0, f"{version('tutorium')}\n")
    assert "Did you mean 'simulate'" in cli("simulat")[2]
