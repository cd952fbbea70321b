import json

import pytest

from tutorium import TutoriumError

OPENAI = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": [{"type": "text", "text": "None"}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": []},
    {"role": "tool", "content": "4"},
    {"role": "assistant", "content": "Why?"},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"messages": OPENAI}),
        json.dumps([{"messages": OPENAI}], indent=2),
        json.dumps(OPENAI),
        json.dumps({"conversations": [{"from": "human", "value": "None"}, {"from": "gpt", "value": "Why?"}]}),
        '{"speaker": "Student", "text": "None"}\n{"speaker": "Tutor", "text": "Why?"}\n',
    ],
)
def test_each_layout_gives_the_same_room(imported, said, text):
    [room], _ = imported(text, "chats.txt")
    assert said(room) == [("Student", "student", "None"), ("Tutor", "tutor", "Why?")]


def test_what_is_not_a_message_is_kept_or_counted(imported):
    named = {"role": "user", "name": "Ann", "content": "Hi", "weight": 0}
    [room], summary = imported(
        json.dumps({"id": 7, "split": "test", "messages": [*OPENAI, named]}), "c.jsonl"
    )
    assert (room.id, room.origin.details) == ("7", {"split": "test", "system": "Be kind."})
    assert (room.messages[-1].speaker, room.messages[-1].columns) == ("Ann", {"weight": "0"})
    assert +summary.skipped == {"with no text": 1, "from a tool": 1}


def test_half_an_emoji_and_a_fence_do_no_harm(imported):
    text = '```json\n{"messages": [{"role": "user", "content": "\\ud83d\\ude00 \\ud83d"}]}\n```'
    assert imported(text, "c.txt")[0][0].messages[0].text == "😀 \ufffd"


def test_rooms_pass_through(imported, starter):
    assert imported("".join(room.to_line().decode() for room in starter), "c.jsonl")[0] == starter


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"messages": [3]}', "line 2, message 1"),
        ('{"messages": [', "line 2: not valid"),
        ('{"a": 1}', "line 2: this"),
    ],
)
def test_faults_are_placed(imported, line, message):
    with pytest.raises(TutoriumError, match=message):
        imported(json.dumps({"messages": OPENAI}) + "\n" + line, "c.jsonl")


def test_a_chat_programs_export_keeps_its_speakers(imported, said):
    text = '{"messages": [{"author": {"name": "Ann"}, "content": "a"}, {"sender": "Bo", "message": "b"}]}'
    [room], _ = imported(text, "chat.json")
    assert said(room) == [("Ann", "student", "a"), ("Bo", "student", "b")]
