import json

import numpy as np
import pytest

from tests.classroom import HELPS, classroom, said  # noqa: F401
from tutorium import Judgment, Message, Room, TutoriumError, export, pairs, read_rooms, write_rooms
from tutorium.datasets import pairs as preference
from tutorium.evaluation.comparison_settings import Rewards
from tutorium.evaluation.outcomes import noise, outcome
from tutorium.prompts.prompts import Prompts
from tutorium.room import Alternative, Student, Topic

pytestmark = pytest.mark.usefixtures("classroom")
OPTIONS = {"model": "keen", "rollouts": 2, "turns": 2, "rewards": {"drawn_in": 0}}


def stuck(**judgment):
    """Ann has spoken twice, and the judgment is on her second message."""
    messages = [Message(speaker="Ann", role="student", text=text) for text in ("Hello", "No idea")]
    messages[1].judgment = Judgment(**{"stage": 2, "issue": "2.2", "intervene": False} | judgment)
    students = [Student(name="Ann"), Student(name="Bo")]
    return Room(id="r", topic=Topic(text="Which cards?"), students=students, messages=messages)


def pairs_of(room, pairing="outcome"):
    return list(preference.pairs(room, Prompts(codebook_in_prompt=False), pairing))


def test_what_helps_is_chosen_even_where_the_tutor_waited(tmp_path):
    summary = pairs(stuck(), tmp_path / "out.jsonl", tries=5, **OPTIONS)
    [room] = read_rooms(tmp_path / "out.jsonl")
    assert said(room) == said(stuck()) and not room.messages[1].judgment.intervene
    action, *feedback = pairs_of(room)
    assert action.chosen.answer.endswith("shallow speak surface") and action.rejected.answer.endswith("wait")
    assert feedback and summary.kept.total() == 1 + len(feedback)
    for pair in feedback:
        (why, chosen), (same, rejected) = (chat.answer.split("\n") for chat in (pair.chosen, pair.rejected))
        assert why == same and HELPS in chosen and HELPS not in rejected
    export(room, "dpo", tmp_path / "dpo.jsonl", pairs="outcome")
    assert list(map(json.loads, (tmp_path / "dpo.jsonl").read_text().splitlines())) == [
        pair.row() for pair in pairs_of(room)
    ]


def test_feedback_that_changes_nothing_loses_to_silence(tmp_path):
    room = stuck(intervene=True, trigger="stuck", why="Stuck.", feedback="Keep going.")
    pairs(room, tmp_path / "out.jsonl", tries=1, **OPTIONS)
    [rolled] = read_rooms(tmp_path / "out.jsonl")
    [pair] = pairs_of(rolled)
    assert pair.chosen.answer.endswith("wait") and pair.rejected.answer.endswith("speak stuck")
    assert pairs_of(rolled, "hard") == [pair]
    assert pairs_of(rolled, "random") == pairs_of(room, "random")
    pairs(rolled, tmp_path / "again.jsonl", tries=1, **OPTIONS)
    assert len(next(read_rooms(tmp_path / "again.jsonl")).messages[1].judgment.alternatives) == 2


def tried(*scores):
    options = [
        Alternative(
            kind="rollout",
            issue="2.2",
            intervene=n > 0,
            feedback=(n and f"Try {n}") or None,
            score=score,
            noise=1,
        )
        for n, score in enumerate(scores)
    ]
    return stuck(alternatives=options)


def test_differences_within_the_noise_give_no_pair():
    assert not pairs_of(tried(0, 0.9, 0.1))
    assert [pair.step for pair in pairs_of(tried(0, 1.5, -1.5))] == ["feedback"]


def test_a_reviewers_correction_outranks_rollouts():
    room = tried(0, 5)
    assert pairs_of(room)
    room.messages[1].judgment.alternatives.append(
        Alternative(kind="replaced", stage=2, issue="2.2", intervene=True)
    )
    assert not pairs_of(room)


def test_luck_passes_the_noise_one_time_in_twenty_and_shared_luck_is_not_noise():
    random, passed = np.random.default_rng(0), 0
    for _ in range(2000):
        scores = random.normal(size=(4, 6))
        passed += abs(scores[0].mean() - scores[1].mean()) > noise(scores, 0.95)
    assert 0.035 < passed / 2000 < 0.065
    assert noise(scores + 100 * random.normal(size=6), 0.95) == pytest.approx(noise(scores, 0.95))


def test_an_outcome_adds_up_its_parts():
    before, after = stuck(), stuck()
    calm = Judgment(stage=3, issue=None, intervene=False)
    after.messages += [
        Message(speaker="Tutor", role="tutor", text="@Bo?"),
        Message(speaker="Bo", role="student", text="E", judgment=calm),
    ]
    assert outcome(before, after, 2, Rewards(advanced=1000, cleared=100, drawn_in=10, interrupting=1)) == 1109


def test_the_command_resumes_and_refuses_what_it_cannot_use(cli, tmp_path, classroom):  # noqa: F811
    write_rooms([stuck()], rooms := tmp_path / "rooms.jsonl")
    command = ["pairs", rooms, "--model", "keen", "--rewards", "cleared=2", "--out", tmp_path / "out.jsonl"]
    status, _, first = cli(*command)
    asked = len(classroom["keen"].asked)
    assert status == 0 and "1 decisions" in first
    assert cli(*command)[2] == first and len(classroom["keen"].asked) == asked
    assert "rollouts = 6" in cli(*command, "--rollouts", 3)[2]
    with pytest.raises(TutoriumError, match="also being read"):
        pairs(rooms, rooms, overwrite=True)
    with pytest.raises(TutoriumError, match="names an issue"):
        pairs(stuck(issue=None), tmp_path / "none.jsonl")
