"""Small files of our own, laid out as the public corpora are."""

import json

import pytest

from tutorium import TutoriumError
from tutorium.datasets.rooms import locate

HEADER = "group_id\tmessage_id\tmessage_type\torigin\toriginal_text\t"
HEADER += "annotation_type\tteam_performance\tsol_tracker_all\n"
CALM = {"stage": 2, "issue": None, "intervene": False}


def group(id, messages=("'I don''t know'", "'quoted'")):
    rows = ['-1\tINITIAL\tSYSTEM\tCat,SYSTEM,Owl&&4,K,9,E\t\t0.25\t{"Cat": ["E"], "Emu": ["4"]}']
    rows += [f"m\tMESSAGE\tCat\t{text}\tNone\t0.5\t" for text in messages]
    return "".join(f"{id}\t{row}\n" for row in [*rows, "s\tSUBMIT\tOwl\tE,9\t\t0.75\t"])


def test_delidata(imported):
    [room, other], _ = imported(HEADER + group("g1") + group("g2"), "no-suffix")
    assert (room.id, other.id, room.origin.source) == ("g1", "g2", "delidata")
    assert [message.text for message in room.messages] == ["I don't know", "'quoted'"]
    assert room.messages[0].labels == {"annotation_type": "None"}
    assert [student.name for student in room.students] == ["Cat", "Owl", "Emu"]
    assert "4, K, 9 and E" in room.topic.text and len(room.topic.text.split()) < 60
    assert room.topic.answer == "E and 9"
    details = room.origin.details
    assert details["silent"] == ["Owl", "Emu"]
    assert details["submissions"] == [
        {"speaker": "Owl", "cards": ["E", "9"], "after": 2, "team_performance": 0.75}
    ]
    assert details["team_performance"] == {"first": 0.25, "last": 0.75}
    assert room.origin.labels is None


def test_the_starter_labels_join_as_model_labelled(imported):
    first = json.loads(locate("starter:delidata-test").read_bytes().splitlines()[0])
    text = HEADER + group(first["id"], ["hi"] * len(first["judgments"])) + group("unlabelled")
    [room], summary = imported(text, labels=["starter:delidata-train", "starter:delidata-test"])
    assert [message["judgment"] for message in room.to_dict()["messages"]] == first["judgments"]
    assert room.origin.labels == "model-labelled"
    assert "no labels for them: 1." in str(summary) and "do not hold: 439." in str(summary)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"id": "g1", "judgments": [CALM]}, "line 1: there are 1 judgments, and room g1 has 2"),
        (
            {"id": "g1", "judgments": [CALM, CALM | {"issue": "1.1"}]},
            "judgment 2: the codebook has no issue 1.1",
        ),
        ({"id": "g9", "judgments": []}, "No room has an id"),
        ({"judgments": []}, "these are not labels"),
    ],
)
def test_labels_that_do_not_fit_are_refused(imported, tmp_path, record, message):
    (labels := tmp_path / "labels.jsonl").write_text(json.dumps(record))
    with pytest.raises(TutoriumError, match=message):
        imported(HEADER + group("g1"), labels=labels)
    assert not (tmp_path / "rooms.out").exists()


def test_talkmoves(imported):
    rows = [
        [None, "TImeStamp", "Turn", "Speaker", "Sentence", "Teacher Tag", "Student Tag"],
        [0, None, 1, " T: ", "Do you agree?", "3 - gettingSSto relate", None],
        [1, None, 2, "Ann", 12, "7 - context", "4 - making a cDavid"],
        [2, None, 3, "Davis", "Why?", 9, None],
        [3, None, 4, "ANN", "Hm.", "7 - Context", None],
    ]
    [room], summary = imported(rows, "Lesson 1.xlsx")
    assert [(m.speaker, m.role, m.text, m.labels.get("talk_move")) for m in room.messages] == [
        ("T", "tutor", "Do you agree?", "3 - getting students to relate"),
        ("Ann", "student", "12", "4 - making a claim"),
        ("Davis", "tutor", "Why?", "9 - press for reasoning"),
        ("Ann", "student", "Hm.", None),
    ]
    assert room.messages[1].columns["Teacher Tag"] == "7 - context"
    assert (room.id, room.origin.licence) == ("Lesson 1", "CC BY-NC-SA 4.0")
    assert "kept in columns: 1." in str(summary)


def test_tags_tell_a_teacher_who_shares_a_name_with_the_class(imported):
    [room], _ = imported("Speaker,Sentence,Teacher Tag,Student Tag\nS,Look.,1,\nS,How many?,8,\nS,Two.,,4\n")
    assert [message.role for message in room.messages] == ["tutor", "tutor", "student"]


def test_mrbench(imported, said):
    dialogue = {
        "conversation_id": "7",
        "conversation_history": "Tutor: Go. The question is: 2+2?\xa0\n\xa0Student: Total: 5\nSure."
        " \n Tutor: Hm",
        "tutor_responses": {"Expert": {"response": "Count again.", "annotation": {"Actionability": "Yes"}}},
    }
    [room], _ = imported(json.dumps([dialogue], indent=1), "mrbench.json")
    assert (room.id, room.topic.text) == ("7", "2+2?")
    assert said(room)[1:] == [("Student", "student", "Total: 5\nSure."), ("Tutor", "tutor", "Hm")]
    [reply] = room.messages[1].replies
    assert (reply.by, reply.text, reply.ratings) == ("Expert", "Count again.", {"Actionability": "Yes"})
