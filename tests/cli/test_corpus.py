import json

from tutorium.datasets.rooms import read_rooms


def test_split(cli, tmp_path):
    status, out, _ = cli("split", "starter:test", "--out", tmp_path, "--test", "0.25", "--validation", "0")
    assert status == 0
    assert "test.jsonl: 11 rooms" in out
    assert len(list(read_rooms(tmp_path / "train.jsonl"))) == 33
    status, _, err = cli("split", "starter:test", "--out", tmp_path)
    assert status == 1
    assert "--overwrite" in err


def test_filter(cli, tmp_path):
    status, out, _ = cli("filter", *["starter:test"] * 2, "--out", tmp_path / "a", "--labelled", "--json")
    assert (status, json.loads(out)) == (0, {"kept": 44, "dropped": {"near-duplicate": 44}})
    status, _, err = cli("filter", "starter:test", "--out", tmp_path / "b", "--stage", "late")
    assert status == 1
    assert "stage" in err


def test_stats(cli):
    assert json.loads(cli("stats", "starter:test", "starter:train", "--json")[1])["rooms"] == 290
    status, out, _ = cli("stats", "starter:test", "starter:train", "--each")
    assert status == 0
    assert all(part in out for part in ("starter:train", "246", "Exploration", "Near-repeats"))
