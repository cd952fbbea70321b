import pytest

from tutorium.errors import TutoriumError
from tutorium.files import new_file, read_text
from tutorium.simulation.settings import SimulateSettings


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Zoë: “café”\n", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    + [("name,text\n李,你好 ok\n", "utf-8"), ("Ana: 👍\n", "utf-8"), ("", "utf-8")],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(ZeroDivisionError), new_file(path, overwrite=True) as draft:
        draft.write_text(str(1 / 0))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_flags_win_over_a_config_file_whose_keys_may_be_spelled_as_flags(tmp_path):
    (config := tmp_path / "c.toml").write_text("Min-Turns = 3\nrooms = 5\nturns = 7\n")
    settings = SimulateSettings.of(config, rooms=9, turns=None)
    assert (settings.min_turns, settings.rooms, settings.turns) == (3, 9, 7)


def test_an_unknown_setting_gets_the_nearest_name():
    with pytest.raises(TutoriumError, match=r"no setting 'treshold'\. Did you mean 'threshold'"):
        SimulateSettings.of(treshold=0.4)
