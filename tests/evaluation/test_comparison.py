import json
import sys

import numpy as np
import pytest

from tests.classroom import HELPS, classroom, said, tutor_lines  # noqa: F401
from tutorium import Judgment, Message, Room, TutoriumError, compare, compare_rooms, read_rooms
from tutorium.codebook import default_codebook
from tutorium.evaluation.comparison import measured
from tutorium.evaluation.measures import issues_cleared, right_answer
from tutorium.models.model import GenerationError
from tutorium.room import Topic
from tutorium.simulation import trial
from tutorium.simulation.arms import PLATITUDES
from tutorium.web.report.blocks import Chart, Table
from tutorium.web.report.page import SECTIONS
from tutorium.web.report.subject import Subject

pytestmark = pytest.mark.usefixtures("classroom")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "arms.jsonl"


def by_arm(out):
    rooms = {}
    for room in read_rooms(out):
        rooms.setdefault(room.origin.details["arm"], []).append(room)
    return rooms


def socratic(room):
    return f"Any {HELPS}?" if room.turns == 2 else None


def test_it_finds_the_arm_that_helps_and_gives_the_placebo_nothing(out):
    comparison = compare(out, arms=["silent", "placebo", socratic], model="keen", rooms=8, turns=7)
    helped, placebo = comparison.arms["socratic"].differences, comparison.arms["placebo"].differences
    assert helped["final_stage"].interval == (2, 2) and helped["issues_cleared"].value == 100
    assert placebo["final_stage"].value == 0 and not placebo["final_stage"].excludes_zero
    assert placebo["interventions"].excludes_zero
    assert comparison.arms["placebo"].gaps == {3: 16}
    assert comparison.arms["socratic"].stage_steps == {"2": {"2": 8, "4": 8}, "4": {"4": 32}}
    assert compare_rooms(out) == comparison


def test_arms_meet_the_same_groups_on_the_same_luck_and_the_judge_is_blind(out, classroom):  # noqa: F811
    arms = ["silent", "calm", "always", "placebo", "tutor"]
    compare(out, arms=arms, tutor_model="keen", judge="referee", rooms=2, turns=4)
    rooms = by_arm(out)
    for silent, calm, always, placebo, tutor in zip(*rooms.values(), strict=True):
        assert said(silent) == said(calm) and silent.students == tutor.students
        assert len(tutor_lines(always)) == 4
        assert tutor_lines(placebo) == list(PLATITUDES[:2])
        judgment = tutor.messages[0].judgment
        assert (judgment.by, judgment.alternatives[0].by) == ("model:referee", "model:keen")
        assert judgment.alternatives[0].feedback == tutor.messages[1].text
    asked = classroom["referee"].asked
    assert asked and not any("Tutor:" in chat.user for chat in asked)


def test_a_repeated_arm_has_its_own_luck_and_no_real_difference(out):
    comparison = compare(out, arms=["keen", "keen"], rooms=16, turns=6)
    one, other = by_arm(out).values()
    assert all(said(a) != said(b) and a.topic == b.topic for a, b in zip(one, other, strict=True))
    differences = comparison.arms["keen#2"].differences
    assert differences["issues_shown"].value and not any(each.excludes_zero for each in differences.values())


@pytest.mark.parametrize("rooms", [8, 30])
def test_intervals_miss_a_true_difference_of_zero_about_one_time_in_twenty(rooms):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(400):
        share, wholes = random.beta(2, 5, rooms), random.integers(5, 30, (2, rooms))
        one, other = np.stack([random.binomial(wholes, share), wholes], axis=-1)
        alarms += measured(one, other).excludes_zero
    assert 0.02 <= alarms / 400 <= 0.08


def test_three_lucky_rooms_in_ten_are_no_finding():
    assert not measured([(1, 1)] * 3 + [(0, 1)] * 7, [(0, 1)] * 10).excludes_zero


def test_only_rooms_with_something_to_measure_count_towards_an_interval():
    figure = measured([(1, 1)] * 3 + [(0, 0)] * 20, [(0, 1)] * 23)
    assert (figure.value, figure.interval, figure.rooms) == (1, None, 3)


def test_a_later_run_adds_an_arm_and_refuses_another_judge(out):
    options = {"tutor_model": "keen", "rooms": 2, "turns": 2}
    compare(out, arms=["tutor"], **options)
    before = by_arm(out)
    comparison = compare(out, arms=["placebo", "tutor"], **options)
    assert comparison.baseline == "placebo" and list(comparison.arms) == ["placebo", "tutor"]
    assert all(by_arm(out)[arm] == rooms for arm, rooms in before.items())
    with pytest.raises(TutoriumError, match="judge = keen"):
        compare(out, judge="calm", **options)


def test_a_group_that_fails_in_one_arm_is_left_out_of_all(out, monkeypatch):
    play = trial.play

    async def failing(start, arm, *rest):
        if (start.id, arm.name) == ("s0-2", "tutor"):
            raise GenerationError("no fit message")
        return await play(start, arm, *rest)

    monkeypatch.setattr(trial, "play", failing)
    comparison = compare(out, model="keen", rooms=3, turns=2)
    assert (comparison.rooms, comparison.left_out) == (2, 1)
    assert comparison.arms["silent"].figures["evenness"].rooms == 2


def test_a_function_sees_no_key_or_persona_and_cannot_change_the_room(out, tmp_path):
    (tmp_path / "topics.jsonl").write_text(json.dumps({"text": "How many?", "answer": "4711"}))
    seen = []

    async def meddler(room):
        seen.append(room.to_line())
        room.messages.clear()

    compare(out, arms=[meddler], model="keen", topics=tmp_path / "topics.jsonl", rooms=1, turns=3)
    [[silent], [meddled]] = by_arm(out).values()
    assert said(silent) == said(meddled) and meddled.topic.answer == "4711"
    assert len(seen) == 3 and not any(b"4711" in line or b"profile" in line for line in seen)


@pytest.mark.parametrize(
    ("arm", "complaint"),
    [
        ("my_arms:good", None),
        ("mine=my_arms.py:good", None),
        ("my_arms:broken", "my_arms.py, line 2"),
        ("my_arms:wrong", "returned True"),
        ("my_arms:absent", "has no function 'absent'"),
        ("no_such_arms:good", "no module 'no_such_arms'"),
    ],
)
def test_the_command_takes_a_function_by_name(cli, tmp_path, monkeypatch, arm, complaint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    lines = [
        "def good(room): return 'Go on'",
        "def broken(room): return 1 / 0",
        "def wrong(room): return True",
    ]
    (tmp_path / "my_arms.py").write_text("\n".join(lines))
    flags = ["--model", "keen", "--rooms", 2, "--turns", 2, "--out", "arms.jsonl", "--details"]
    status, out, err = cli("compare", arm, *flags)
    sys.modules.pop("my_arms", None)
    if complaint:
        assert status == 1 and complaint in err
    else:
        assert status == 0 and "Difference from silent" in out and "Too few rooms to tell" in out


def test_a_folder_called_tutor_is_not_passed_over_for_the_default_model(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tutor").mkdir()
    (tmp_path / "tutor" / "tutorium.json").touch()
    with pytest.raises(TutoriumError, match=r"write \./tutor"):
        compare(out, arms=["silent", "tutor"])


def test_it_says_when_the_judge_sees_no_issue_at_all(cli, out):
    flags = ["--model", "keen", "--rooms", 1, "--turns", 2, "--out", out, "--overwrite"]
    assert "saw no issue" in cli("compare", "--judge", "calm", *flags)[1]
    assert "saw no issue" not in cli("compare", *flags)[1]


def test_the_report_shows_a_saved_comparison(out, tmp_path):
    comparison = compare(out, model="keen", rooms=2, turns=5)
    (tmp_path / "trial.comparison.json").write_text(comparison.model_dump_json())
    blocks = list(SECTIONS["Comparison"](Subject(None, None, tmp_path, default_codebook())))
    assert blocks[0].header == ["", "silent", "placebo", "tutor"] and isinstance(blocks[0], Table)
    assert sum(isinstance(block, Chart) for block in blocks) == 4


def room_of(texts, answer=None, issues=()):
    messages = [Message(speaker="Ann", role="student", text=text) for text in texts]
    for message, issue in zip(messages, issues, strict=False):
        message.judgment = Judgment(stage=2, issue=None if issue == "-" else f"2.{issue}", intervene=False)
    return Room(id="r", topic=Topic(text="?", answer=answer), students=[], messages=messages)


@pytest.mark.parametrize(
    ("issues", "counts"), [("11---", (1, 1)), ("12121-", (0, 1)), ("----1-", (0, 0)), ("1-11111", (1, 2))]
)
def test_issues_cleared(issues, counts):
    assert issues_cleared(room_of(issues, issues=issues)) == counts


@pytest.mark.parametrize(
    ("key", "texts", "right"),
    [
        ("1,650 dollars", ["So $1650."], True),
        ("18 dollars", ["180 dollars, or 18.5"], False),
        ("E and 7", ["e, 7 then", "ok"], True),
        ("the forest road", ["the coast road"], False),
        ("89", ["89", "no", "90", "90 it is"], False),
    ],
)
def test_right_answers(key, texts, right):
    assert right_answer(room_of(texts, key)) == (right, 1)
