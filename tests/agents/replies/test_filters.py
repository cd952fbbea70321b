import pytest

from tests.dialogues import dialogue
from tutorium.agents.checks import GIVES_ANSWER, SPEAKS_FOR_ANOTHER
from tutorium.agents.replies import filters
from tutorium.agents.replies.candidates import Moment


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Student: I think it is 40.", filters.STUDENT_VOICE),
        ("Thank you, teacher! I see it now.", filters.STUDENT_VOICE),
        ("Try again. Ana: okay", SPEAKS_FOR_ANOTHER),
        ("That is bullshit, try again.", filters.PROFANITY),
        ("Repeat after me: carry the one.", filters.NOT_FOR_CHAT),
        ("Let's practise your pronunciation.", filters.NOT_FOR_CHAT),
        ("So it makes 42, see?", GIVES_ANSWER),
        ("First, 7 + 5 = 12. And then?", GIVES_ANSWER),
        ("What is the slope? Assess the fat in each organ, as they did in Scunthorpe.", None),
        ("One student got another sum. How would you check yours?", None),
    ],
)
def test_faults(text, fault):
    assert filters.candidate_fault(text, Moment(dialogue(answer="42"), 1)) == fault


def test_a_lesson_may_be_about_a_rude_word():
    room = dialogue()
    room.topic.text = "Why did 'damn' shock audiences in 1939?"
    assert filters.candidate_fault("Who says damn in the film?", Moment(room, 1)) is None


@pytest.mark.parametrize("text", ['Teacher: "Why so?"', "2) Why so?", "**Tutor:** Why so?", "“Why so?”"])
def test_wrapping_is_taken_off(text):
    assert filters.cleaned(text) == "Why so?"


def test_a_leading_decimal_stays():
    assert filters.cleaned("2.5 is close. Why?") == "2.5 is close. Why?"


@pytest.mark.parametrize(
    ("text", "announces"),
    [
        ("The correct answer is forty-two.", True),
        ("17 + 25 = 42, so try the next.", True),
        ("You wrote 17 + 25 = 32. Why?", False),
        ("How do you know the answer is 32?", False),
        ("The answer is not quite there.", False),
    ],
)
def test_an_answer_is_seen_without_a_key(text, announces):
    assert filters.announces_answer(text, Moment(dialogue(), 1)) is announces
