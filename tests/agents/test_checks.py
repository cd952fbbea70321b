import pytest

from tutorium.agents import checks
from tutorium.agents.checks import feedback_fault, message_fault, student_faults
from tutorium.room import Message, Room

NAMES = ["Ana", "Bo Li"]
SAID = "I think the ferry is cheaper than the bridge in the long run."


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (" ", checks.EMPTY),
        ("word " * 101, checks.TOO_LONG),
        ("Good point.\nBo Li: Thanks!", checks.SPEAKS_FOR_ANOTHER),
        ("Done. Tutor: well done", checks.SPEAKS_FOR_ANOTHER),
        ("*nods slowly* Yes.", checks.STAGE_DIRECTION),
        ("As an AI, I have no view.", checks.ASSISTANT_TALK),
        ("What about you, @Zed?", checks.ABSENT_STUDENT),
        (f"Well, {SAID}", checks.REPEAT),
        ("I agree with that.", None),
        ("A question for Bo Li: is it *really* 3:1? Ask @Bo or mail a@b.org.", None),
        ("The bridge (looking at the table) costs less.", None),
    ],
)
def test_a_students_message(text, fault):
    assert message_fault(text, "Ana", NAMES, [SAID, "I agree with that."]) == fault


def test_a_cued_student_may_repeat():
    assert message_fault(SAID, "Ana", NAMES, [SAID], cued=True) is None


def test_one_pass_finds_the_faults_that_each_message_has(starter):
    room = starter[0]
    room.messages += [*room.messages[:5], room.messages[0].model_copy(update={"cue": "3.5"})]
    names, texts = [student.name for student in room.students], [message.text for message in room.messages]
    plain = [
        message_fault(message.text, message.speaker, names, texts[:at], bool(message.cue))
        for at, message in enumerate(room.messages)
        if message.role == "student"
    ]
    assert [fault for _, fault in student_faults(room)] == plain
    assert plain[-2:] == [checks.REPEAT, None]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Have you thought of 15?", checks.GIVES_ANSWER),
        ("How did you get 20, @Ana?", None),
        ("Why so, @Zed?", checks.ABSENT_STUDENT),
        ("Can you check that?", checks.REPEAT),
    ],
)
def test_feedback(text, fault):
    messages = [
        Message(speaker="Tutor", role="tutor", text="Can you check that?"),
        Message(speaker="Ana", role="student", text="It is 20 km/h."),
    ]
    topic = {"text": "Up at 10 km/h and down at 30. What is the average?", "answer": "15 km/h"}
    room = Room(id="r", topic=topic, students=[{"name": "Ana"}], messages=messages)
    assert feedback_fault(text, room, 1) == fault
