import pytest

from tests.classroom import classroom, said, tutor_lines  # noqa: F401
from tutorium import (
    Message,
    Room,
    TutoriumError,
    compare_rooms,
    fork,
    read_rooms,
    replay,
    simulate,
    write_rooms,
)
from tutorium.room import Origin, Student, Topic

pytestmark = pytest.mark.usefixtures("classroom")


@pytest.fixture
def parent(tmp_path):
    """Its second message is the tutor's."""
    simulate(tmp_path / "rooms.jsonl", model="keen", rooms=1, turns=6, gap=2)
    return next(read_rooms(tmp_path / "rooms.jsonl"))


@pytest.fixture
def human():
    lines = [("Ann", "I pick E"), ("Bo", "why E [bold]though\x1b[2J"), ("Ann", "no idea")]
    return Room(
        id="h",
        topic=Topic(text="Which cards?"),
        students=[Student(name="Ann"), Student(name="Bo")],
        messages=[Message(speaker=name, role="student", text=text) for name, text in lines],
        origin=Origin(source="table", credit="Its collectors", licence="CC BY 4.0"),
    )


@pytest.mark.parametrize("at", [0, 1, 2, 5])
@pytest.mark.parametrize("how", [{}, {"silent": True}, {"feedback": "Why?"}, {"arms": ["calm", "always"]}])
def test_a_fork_keeps_its_parents_first_messages_exactly(parent, at, how):
    before = parent.to_line()
    for room in fork(parent, at, model="keen", turns=3, **how):
        assert room.to_dict()["messages"][:at] == parent.to_dict()["messages"][:at]
        assert (room.origin.parent.id, room.origin.parent.at) == (parent.id, at)
        added = [message for message in room.messages[at:] if message.role == "student"]
        assert len(added) == 3 and all(message.judgment for message in added)
    assert parent.to_line() == before


def test_each_way_of_forking_takes_over_at_the_fork(parent):
    control, silent, calm, typed = fork(
        parent, 1, model="keen", arms=["silent", "calm"], feedback="Why?", samples=1, control="keen"
    )
    assert said(control)[:2] == said(parent)[:2] and parent.messages[1].role == "tutor"
    assert not tutor_lines(silent) and not tutor_lines(calm)
    assert said(typed)[1] == ("Tutor", "Why?") and typed.origin.models["tutor"] == "keen"
    assert control.origin.settings["fork"]["gap"] == 2


def test_another_tutor_may_speak_at_once_where_the_first_did_not(human):
    [room] = fork(human, 2, tutor_model="keen", turns=1)
    assert room.messages[2].role == "tutor" and room.messages[1].judgment is None
    assert (room.origin.credit, room.origin.licence) == ("Its collectors", "CC BY 4.0")


def test_samples_differ_and_show_the_effect_against_a_control(human):
    forks = fork(human, 3, model="keen", feedback="Any evidence?", samples=8, turns=3)
    assert len({room.fingerprint() for room in forks}) == len({room.id for room in forks}) == 16
    assert [tutor_lines(room) for room in forks[:2]] == [[], ["Any evidence?"]]
    comparison = compare_rooms(forks)
    assert comparison.baseline == "control"
    assert comparison.arms["feedback"].differences["final_stage"].interval == (2, 2)


def test_another_tutor_never_passes_for_the_control(parent):
    with pytest.raises(TutoriumError, match=r"was keen, not calm.*--control"):
        fork(parent, 1, tutor_model="calm", samples=2)


def test_a_file_takes_more_samples_but_no_other_feedback(human, tmp_path):
    out, options = tmp_path / "forks.jsonl", {"model": "keen", "turns": 1}
    first = fork(human, 3, out, feedback="Why?", samples=1, **options)
    assert fork(human, 3, out, feedback="Why?", samples=2, **options)[:2] == first
    with pytest.raises(TutoriumError, match="'feedback' was different"):
        fork(human, 3, out, feedback="How?", samples=2, **options)
    assert len(list(read_rooms(out))) == 4


def test_replay_opens_no_model_and_prints_users_text_as_text(cli, human, tmp_path, classroom):  # noqa: F811
    write_rooms([human], tmp_path / "h.jsonl")
    status, out, _ = cli("replay", tmp_path / "h.jsonl")
    assert status == 0 and "why E [bold]though" in out and "\x1b" not in out
    status, out, _ = cli("replay", "starter:test", "--room", "w400")
    assert "3.4 cannot prioritize · speak" in out and "Why: Ink colour" in out
    assert not classroom


def test_replay_marks_only_where_another_tutor_differs(parent, cli, tmp_path):
    assert not replay(parent, tutor_model="keen").differences()
    assert replay(parent, tutor_model="calm").differences().keys() == dict(parent.judged()).keys()
    _, out, _ = cli("replay", tmp_path / "rooms.jsonl", "--tutor-model", "calm")
    assert out.count("≠ Exploration") == 6 and "Of 6 judgments" in out


def test_the_command_shows_each_arm_and_their_comparison(parent, cli, tmp_path):
    flags = ["--fork-at", 1, "--silent", "--samples", 2, "--model", "keen", "--out", tmp_path / "f.jsonl"]
    status, out, _ = cli("replay", tmp_path / "rooms.jsonl", *flags)
    assert status == 0 and "Difference from control" in out and "Too few rooms to tell" in out
    assert len(list(read_rooms(tmp_path / "f.jsonl"))) == 4


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--room", "s0-11"], "Did you mean 's0-1'"),
        (["--fork-at", 99], "Fork it at 0 to"),
        (["--silent"], "--fork-at"),
        (["--fork-at", 1, "--feedback", " "], "--silent"),
        (["--fork-at", 1, "--out", "rooms.jsonl", "--overwrite"], "also being read"),
    ],
)
def test_mistakes_get_their_remedy(parent, cli, tmp_path, monkeypatch, flags, complaint):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli("replay", "rooms.jsonl", *flags)
    assert status == 1 and complaint in err
    assert list(read_rooms("rooms.jsonl")) == [parent]
