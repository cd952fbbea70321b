import asyncio
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.classroom import classroom, said, tutor_lines  # noqa: F401
from tutorium import LiveTutor, TutoriumError, chat, read_rooms

pytestmark = pytest.mark.usefixtures("classroom")


def test_there_is_feedback_just_when_it_should_be_posted():
    with LiveTutor("Which cards?", ["Ann"], model="keen", gap=2) as tutor:
        judgments = [tutor.hear("Ann", "stuck"), tutor.hear("Bo", "same"), tutor.hear("Bo", "still")]
        assert not tutor.hear("Ann", "Eureka").intervene
    assert [bool(judgment.feedback) for judgment in judgments] == [True, False, True]
    assert judgments[1].intervene and "too soon" in judgments[1].withheld
    assert tutor_lines(tutor.room) == [judgments[0].feedback, judgments[2].feedback]
    assert [student.name for student in tutor.room.students] == ["Ann", "Bo"]


def test_it_leaves_a_gap_after_a_human_teacher():
    with LiveTutor("Which cards?", model="keen") as tutor:
        tutor.hear_teacher("Say why.", "Ms Lee")
        assert tutor.hear("Ann", "stuck").feedback is None


def test_groups_share_a_model_across_threads_and_stay_apart(classroom):  # noqa: F811
    with LiveTutor("Task 0", model="calm") as first, ThreadPoolExecutor(4) as threads:
        groups = [first, *(first.another_group(f"Task {number}") for number in range(1, 4))]
        list(threads.map(lambda n: groups[n % 4].hear("Ann", f"in {n % 4}"), range(12)))
        groups[1].close()
        assert first.hear("Ann", "in 0").stage == 2
    assert [set(said(group.room)) for group in groups] == [{("Ann", f"in {n}")} for n in range(4)]
    with pytest.raises(TutoriumError, match="closed"):
        groups[2].hear("Ann", "late")


def test_it_works_inside_a_running_event_loop_and_refuses_an_empty_message():
    async def app():
        with LiveTutor("Which cards?", model="calm") as tutor:
            with pytest.raises(TutoriumError, match="some text"):
                tutor.hear("Ann", " ")
            tutor.hear("Ann", "E")
        return said(tutor.room)

    assert asyncio.run(app()) == [("Ann", "E")]


def test_the_model_never_speaks_for_the_person():
    room = chat(["hello", "", "", "", "", "", "bye"], name="Pat", model="calm", max_students=2)
    assert [text for speaker, text in said(room) if speaker == "Pat"] == ["hello", "bye"]
    assert room.turns == 2 + 7 and all(message.judgment for message in room.messages)


def test_an_interrupted_chat_is_saved_and_a_second_does_not_replace_it(tmp_path):
    def lines():
        yield "hello"
        raise KeyboardInterrupt

    room = chat(lines(), tmp_path / "chat.jsonl", topic="Tea or coffee?", min_students=3, model="keen")
    assert list(read_rooms(tmp_path / "chat.jsonl")) == [room]
    assert room.topic.text == "Tea or coffee?" and room.turns == 3 and tutor_lines(room)
    with pytest.raises(TutoriumError, match="already exists"):
        chat(["again"], tmp_path / "chat.jsonl", model="keen")


def test_the_command_reads_piped_lines_until_quit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in (1, 2):
        monkeypatch.setattr("sys.stdin", io.StringIO("hello all\n/quit\nunheard\n"))
        status, out, _ = cli("chat", "--model", "keen", "--name", "Pat", "--min-students", 3)
        [room] = read_rooms(f"chat-{number}.jsonl")
        assert status == 0 and room.turns == 3
        assert out.count("Pat: hello all") == out.count("Tutor:") == 1
