"""A setting has one name and one form, whichever command or function takes it."""

import json

import pytest

import tutorium
from tutorium.codebook import DEFAULT_FILE
from tutorium.datasets.exports import ExportSettings
from tutorium.training.settings import TrainSettings


@pytest.fixture
def codebook(tmp_path):
    path = tmp_path / "own.toml"
    text = DEFAULT_FILE.read_text(encoding="utf-8")
    path.write_text(text.replace('"Exploration"', '"Roaming"'), encoding="utf-8")
    return str(path)


def test_export_takes_the_names_of_train(cli, tmp_path):
    assert ExportSettings.model_fields.keys() <= TrainSettings.model_fields.keys()
    flags = ("--as", "dpo", "--out", tmp_path / "dpo.jsonl", "--pairs", "random", "--json")
    status, out, _ = cli("export", "starter:test", *flags)
    assert (status, json.loads(out)["rooms"]) == (0, 44)
    assert '| pairs | "random" |' in (tmp_path / "dpo.jsonl.card.md").read_text(encoding="utf-8")


def test_a_codebook_is_a_file_path(codebook, starter, tmp_path):
    assert tutorium.stats(starter[:2], codebook=codebook).stages[2].name == "Roaming"
    assert tutorium.score(starter[:2], starter[:2], codebook=codebook, bertscore=False).stage.f1 == 100
    report = tutorium.report(starter[:2], tmp_path / "report.html", codebook=codebook)
    assert "Roaming" in report.read_text(encoding="utf-8")
    (tmp_path / "typed.csv").write_text("speaker,text,stage,issue,intervene\nAnn,Hi,roaming,,no\n")
    assert tutorium.import_rooms(tmp_path / "typed.csv", tmp_path / "rooms", codebook=codebook).judgments == 1


def test_a_flag_that_is_neither_on_nor_off_has_both_spellings(cli, tmp_path):
    status, _, err = cli("filter", "starter:test", "--unlabelled", "--out", tmp_path / "none")
    assert status == 1
    assert "44 dropped: labels" in err
