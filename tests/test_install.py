"""The package as it is shipped, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

import tutorium

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_runs_a_recipe(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = (path for path in (ROOT / "tutorium").rglob("*") if path.is_file() and path.suffix != ".pyc")
    with ZipFile(wheel) as archive:
        assert {path.relative_to(ROOT).as_posix() for path in files} <= set(archive.namelist())
        archive.extractall(site := tmp_path / "site")
    (tmp_path / "mine.toml").write_text("[steps.filter]\nfrom = 'starter:test'\nlimit = 2\n")
    code = f"import tutorium; assert tutorium.__file__.startswith({str(site)!r}); tutorium.run('mine.toml')"
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True
    )
    assert (tmp_path / "runs/mine/report.html").is_file()


def test_a_missing_extra_names_its_install_command(short, tiny, tmp_path, monkeypatch):
    for name in ("ray", "bitsandbytes"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(tutorium.TutoriumError, match="pip install 'ray"):
        tutorium.simulate(tmp_path / "rooms.jsonl", model=tiny, ray="auto")
    with pytest.raises(tutorium.TutoriumError, match="pip install 'bitsandbytes"):
        tutorium.train(short, tmp_path / "tutor", base=tiny, load_in_4bit=True)
    with pytest.raises(tutorium.TutoriumError, match="pip install vllm"):
        tutorium.serve(tiny, vllm=tmp_path / "absent")
