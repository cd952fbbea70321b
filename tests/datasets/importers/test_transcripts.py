import pytest

from tutorium import TutoriumError

CLEAN = [("Ann Lee", "student", "Is it 1:2?"), ("Teacher", "tutor", "Why: tell me.")]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee: Is it 1:2?\nTeacher: Why: tell me.",
        "Week 3\r\n\r\n  Ann Lee : Is it 1:2?\r\n\r\n  Teacher:Why: tell me.\r\n",
        "[00:01:02] Ann Lee: Is it 1:2?\n[00:01:09] Teacher: Why: tell me.",
        "Ann Lee (10:02 AM): Is it 1:2?\nTeacher [10:03]:\nWhy: tell me.",
        "- **Ann Lee:** Is it 1:2?\n- **Teacher**: Why: tell me.",
        "Ann Lee   0:03\nIs it 1:2?\n\nTeacher   0:09\nWhy: tell me.",
        "[Ann Lee] 10:01:02\nIs it 1:2?\n\n[Teacher] 10:01:09\nWhy: tell me.",
        "00:01:02\tAnn Lee:\tIs it 1:2?\n00:01:09\tTeacher:\tWhy: tell me.",
        "10:01:02\t From  Ann Lee : Is it 1:2?\n10:01:09\t From  Teacher : Why: tell me.",
        "2024-03-01 10:01:02 From Ann Lee to Everyone:\n\tIs it 1:2?\n"
        "2024-03-01 10:01:09 From Teacher to Everyone:\n\tWhy: tell me.",
        "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nAnn Lee: Is it 1:2?\n\n"
        "2\n00:00:03.000 --> 00:00:04.000\nTeacher: Why: tell me.\n",
        "WEBVTT\n\nNOTE x\n\nab/1-0\n0:0:1.0 --> 0:0:2.0\n<v Ann Lee>Is it</v>\n\nab/1-1\n"
        "0:0:2.0 --> 0:0:3.0\n"
        "<v Ann Lee>1:2?</v>\n\nNOTE y\n\nab/2-0\n0:0:3.0 --> 0:0:4.0\n"
        "<v Teacher>Why:\n<i>tell</i>&#32;me.</v>",
        "1\n00:00:01,000 --> 00:00:02,000\nAnn Lee: Is it 1:2?\n\n2\n00:00:03,000 --> 00:00:04,000\n"
        "Teacher: Why: tell me.\n",
    ],
)
def test_each_layout_gives_the_same_room(imported, said, text):
    [room], _ = imported(text, "talk.txt")
    assert said(room) == CLEAN


def test_lines_that_go_on_are_not_speakers(imported, said):
    more = "My answer is: 4\nStep 1: add\nhttps://example.org\nat 10:30 we stop\nNote: done\n    Total: 4"
    [room], _ = imported(f"Topic: Sums\nDate: May 2\nAnn: So.\n{more}\nbo: ok", "talk.txt")
    assert said(room) == [("Ann", "student", f"So.\n{more.replace('    ', '')}"), ("bo", "student", "ok")]
    assert (room.topic.text, room.origin.details) == ("Sums", {"date": "May 2"})


def test_zoom_keeps_what_the_group_saw(imported, said):
    text = (
        "10:01:02 From Ann to Everyone:\n\tHi\n\tBo: you there?\n"
        "10:01:03 From Bo to Ann(Direct Message):\n\tsecret\n"
        '10:01:04 From Bo to Everyone:\n\tReacted to "Hi" with 👍\n'
        '10:01:05 From Bo to Everyone:\n\tReplying to "Hi"\n\t\n\tYes\n'
    )
    [room], summary = imported(text, "meeting_saved_chat.txt")
    assert said(room) == [("Ann", "student", "Hi\nBo: you there?"), ("Bo", "student", "Yes")]
    assert room.messages[0].time == "10:01:02"
    assert +summary.skipped == {"sent in private": 1, "a reaction": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [("Just some prose.\n", "holds no discussion"), ("WEBVTT\n\nsoon --> later\nAnn: Hi", "line 3: write")],
)
def test_faults_are_placed(imported, text, message):
    with pytest.raises(TutoriumError, match=message):
        imported(text, "talk.txt")


def test_a_stage_direction_makes_no_new_speaker(imported):
    [room], _ = imported("Jo: a\nJo (laughing): b\nJo [to Bo]: c\nJo (B): d", "talk.txt")
    assert [student.name for student in room.students] == ["Jo", "Jo (B)"]
    assert [message.columns.get("aside") for message in room.messages] == [None, "laughing", "to Bo", None]


def test_a_students_own_headings_go_on_and_are_counted(imported):
    [room], summary = imported("Ann: Two points.\nFirst: cost\nCons: dull\nBo: ok", "talk.txt")
    assert [message.speaker for message in room.messages] == ["Ann", "Bo"]
    assert "went on with the message above: 2." in str(summary)


def test_after_a_time_any_name_is_a_speaker_and_a_notice_is_no_message(imported):
    lines = ["Ann: hi", "+44 7700 900123: hello", "Bo left", "🌸Mia: bye"]
    [room], summary = imported("\n".join(f"12/03/2024, 10:02 - {line}" for line in lines), "talk.txt")
    assert [f"{message.speaker}: {message.text}" for message in room.messages] == lines[:2] + lines[3:]
    assert +summary.skipped == {"a notice with no speaker": 1}


def test_a_zoom_name_may_hold_the_word_to(imported, said):
    [room], _ = imported("10:02:00 From Minh To Nguyen to Everyone: go to bed: now", "chat.txt")
    assert said(room) == [("Minh To Nguyen", "student", "go to bed: now")]
