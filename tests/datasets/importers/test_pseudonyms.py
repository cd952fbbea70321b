import re

from tutorium.datasets.importers.pseudonyms import pseudonymized


def test_names_go_from_speakers_text_mentions_columns_and_id(imported, said):
    text = (
        "speaker,text,note\n"
        "José Diaz (he/him),Ann's plan is annual. @ann? Will said we will.,diaz@example.org\n"
        'Ann,"Will you ask jose, @JoséDiaz or Ms. Okoro, @will?",for Diaz\n'
        "Will,Student B is right. He is.,\n"
        "Ms. Okoro,Thanks José Diaz.,\n"
        "Student B,Hi,\n"
    )
    [room], _ = imported(text, "okoro_week1.csv", pseudonymize=True)
    assert said(room) == [
        ("Student1", "student", "Student2's plan is annual. @Student2? Student3 said we will."),
        ("Student2", "student", "Will you ask Student1, @Student1 or Tutor, @Student3?"),
        ("Student3", "student", "Student B is right. He is."),
        ("Tutor", "tutor", "Thanks Student1."),
        ("Student B", "student", "Hi"),
    ]
    assert not re.search("diaz|okoro|example", room.to_line().decode(), re.I)


def test_a_shared_first_name_is_not_given_to_either(imported):
    [room], _ = imported(
        "Ann Lee: Hi Ann Roe\nAnn Roe: Which Ann?\n李明: 李明说好", "t.txt", pseudonymize=True
    )
    assert [message.text for message in room.messages] == ["Hi Student2", "Which Someone?", "Student3说好"]


def test_judgments_lose_the_names_and_keep_the_labels(starter):
    for room in starter:
        hidden = pseudonymized(room)
        names = "|".join(student.name for student in room.students)
        assert not re.search(rf"\b({names})\b", hidden.to_line().decode())
        assert [(j.issue, j.trigger) for _, j in hidden.judged()] == [
            (j.issue, j.trigger) for _, j in room.judged()
        ]
