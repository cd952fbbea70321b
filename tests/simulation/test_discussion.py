import asyncio
from collections import Counter
from itertools import groupby, pairwise
from random import Random

import pytest

from tests.scripted import ScriptedModel, agents, chatter
from tutorium.codebook import default_codebook
from tutorium.models.model import GenerationError, Text
from tutorium.room import Message, Room, Student, Topic
from tutorium.simulation.director import Plant, issues_to_plant
from tutorium.simulation.discussion import discuss
from tutorium.simulation.turns import next_speaker, only_farewells

EAGER = {"none": -9, "speak": 9}


def empty_room(**topic):
    students = [
        Student(name=name, traits={"talkativeness": n}) for name, n in (("Ana", 5), ("Bo", 3), ("Cy", 1))
    ]
    return Room(id="r", topic=Topic(**{"text": "Plan a fair.", "facts": ["x"]} | topic), students=students)


def talk(room=None, plant=None, **options):
    settings, students, tutor = agents(**options)
    return asyncio.run(discuss(room or empty_room(), students, tutor, settings, plant))


def test_everyone_is_heard_in_no_fixed_order_and_nobody_runs_on():
    room = talk(turns=150)
    speakers = [message.speaker for message in room.messages]
    counts = Counter(speakers)
    assert counts["Ana"] > counts["Cy"] > 15
    assert max(len(list(run)) for _, run in groupby(speakers)) == 2
    assert len(set(pairwise(speakers))) > 6
    assert all(len(set(speakers[at : at + 12])) == 3 for at in range(138))
    assert (room.origin.ended, room.turns) == ("limit", 150)
    assert all([code[0] for code in message.codes] == ["I", "G"] for message in room.messages)


def test_a_mentioned_student_mostly_answers():
    room = empty_room()
    room.messages = [Message(speaker="Ana", role="student", text="What do you think, @Cy?")]
    assert Counter(next_speaker(room, Random(seed)).name for seed in range(200))["Cy"] > 140


def test_the_gap_limits_delivery_and_never_a_label():
    room = talk(tutor=ScriptedModel(lambda chat: EAGER), turns=9, gap=3, drafts=9)
    judgments = [judgment for _, judgment in room.judged()]
    assert all(judgment.intervene and judgment.feedback for judgment in judgments)
    assert "".join(message.role[0] for message in room.messages) == "stssstssstss"
    assert [bool(judgment.withheld) for judgment in judgments] == [False, True, True] * 3
    assert room.messages[1].text == judgments[0].feedback


def test_students_may_close_but_not_at_once_nor_on_the_tutors_question():
    closers = ScriptedModel(lambda chat: {"close": 99})
    room = talk(students=closers, min_turns=5)
    assert (room.origin.ended, room.turns) == ("closed", 6)
    room = talk(students=closers, tutor=ScriptedModel(lambda chat: EAGER), min_turns=3, gap=3)
    assert (room.turns, room.messages[-2].role) == (5, "tutor")


def test_endless_goodbyes_end_the_room():
    room = talk(students=ScriptedModel(lambda chat: {"close": -99}, lambda *_: "Thanks, bye!"), min_turns=4)
    assert (room.origin.ended, room.turns) == ("farewell", 4)


def test_thanks_within_an_argument_end_nothing():
    room = empty_room()
    said = [
        "Thanks Ana, but I will not accept that figure.",
        "Traffic fell thanks to the toll.",
        "Thanks, bye!",
    ]
    room.messages = [Message(speaker="Bo", role="student", text=text) for text in said]
    assert not only_farewells(room)


def test_a_verdict_stands_though_its_feedback_fails():
    def fail(*_):
        raise GenerationError("timed out")

    [message] = talk(tutor=ScriptedModel(lambda chat: EAGER, fail), turns=1).messages
    assert (message.judgment.intervene, message.judgment.withheld) == (True, "no feedback came: timed out")


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ("Fine. Tutor: well done", "speaks for another"),
        (Text("So the", "length"), "cut off"),
        ("so " * 101, "too long"),
    ],
)
def test_an_unfit_message_never_enters_a_room(bad, fault):
    drafts = [bad]
    room = talk(
        students=ScriptedModel(say=lambda *asked: drafts.pop() if drafts else chatter(*asked)), turns=2
    )
    assert [message.rejected for message in room.messages] == [[fault], []]
    with pytest.raises(GenerationError, match=f"no student wrote a fit message at turn 1: {fault}"):
        talk(students=ScriptedModel(say=lambda *_: bad))


def test_a_verdict_that_fails_is_recorded_as_that_and_not_as_a_label():
    def fail(chat):
        raise GenerationError("an illegal reply")

    [message] = talk(tutor=ScriptedModel(fail), turns=1).messages
    assert (message.judgment, message.unjudged) == (None, "an illegal reply")


def test_for_a_bare_topic_the_model_writes_each_students_knowledge():
    assert all(len(student.knowledge) == 1 for student in talk(empty_room(facts=[]), turns=1).students)


def test_a_cue_reaches_one_student_for_a_few_messages_and_never_the_tutor():
    students, tutor = ScriptedModel(lambda chat: {"close": 99}), ScriptedModel(lambda chat: {"none": 9})
    room = talk(plant=Plant("2.7", "Cy", 4), students=students, tutor=tutor, min_turns=1)
    cued = [
        (at >= 4, message.speaker, message.cue) for at, message in enumerate(room.messages) if message.cue
    ]
    assert cued == [(True, "Cy", "2.7")] * 3
    assert sum("Act out tension" in chat.user for chat in students.asked) == 6
    assert not any("tension" in chat.user for chat in tutor.asked)
    assert sorted(issues_to_plant(["balanced"], default_codebook(), 0)) == list(default_codebook().issue)
