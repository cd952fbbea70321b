import pytest

from tutorium import write_rooms


@pytest.mark.parametrize(
    "command",
    [
        "export train.jsonl --as sft --out train.jsonl",
        "import train.jsonl --out ./train.jsonl",
        "split train.jsonl --out .",
        "report train.jsonl --out train.jsonl",
        "report starter:test --human train.jsonl --out train.jsonl",
        "annotate train.jsonl --out train.jsonl",
        "acts cluster train.jsonl --save train.jsonl",
        "strategy fit train.jsonl --label stage --out train.jsonl",
    ],
)
def test_not_even_overwrite_destroys_an_input(cli, short, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_rooms(short, path := tmp_path / "train.jsonl")
    before = path.read_bytes()
    status, _, err = cli(*command.split(), "--overwrite")
    assert (status, "also being read" in err, path.read_bytes()) == (1, True, before)
