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


def test_classmates_in_other_rooms_and_columns_that_identify_go_too(imported):
    text = "group,name,Student ID,text\n1,Bo Diaz,s101,Hi\n1,Will,s102,Hi\n2,Cy,s103,Will Bo Diaz or @will help?\n"
    rooms, summary = imported(text, pseudonymize=True)
    assert rooms[1].messages[0].text == "Will Someone or @Someone help?"
    assert not any(message.columns for room in rooms for message in room.messages)
    assert summary.rooms == 2 and "'Student ID' was dropped" in str(summary)


def test_a_name_with_a_hyphen_or_an_apostrophe_is_replaced_whole(imported):
    [room], _ = imported("Ann-Marie O'Neil: Hi\nJo: Ann-Marie, or O’Neil's?", "t.txt", pseudonymize=True)
    assert room.messages[1].text == "Student1, or Student1's?"


def test_ordinary_words_in_a_speakers_name_stay_in_the_text(imported):
    text = "group,name,text\n0,Whole class,Our class is whole\n0,Clay Fox,Hi\n"
    text += "".join(f"{group},Bo,Clay is clay. Ask Fox.\n" for group in (1, 2, 3))
    rooms, _ = imported(text, pseudonymize=True)
    said = [room.messages[0].text for room in rooms[:2]]
    assert said == ["Our class is whole", "Clay is clay. Ask Someone."]


def test_columns_that_identify_are_dropped_and_the_rest_are_listed(imported):
    header = "speaker,text,Name of student,Nickname,DOB,Learner ID,Task name,Addressee"
    sheet = f"{header}\nS1,Hi,Ann Lee,Annie,2001-02-03,77,Cards,all\n"
    [room], summary = imported(sheet, pseudonymize=True)
    assert room.messages[0].columns == {"Task name": "Cards", "Addressee": "all"}
    assert "'Task name' was kept" in str(summary)


def test_those_who_were_present_but_silent_are_hidden_too(imported):
    talk = "Participants: Ann Lee, Zora Quill (Year 9), Grace McKay\nAnn Lee: In Year 9, ask zora or Grace McKay.\n"
    [room], _ = imported(talk, "talk.txt", pseudonymize=True)
    assert room.messages[0].text == "In Year 9, ask Someone or Someone." and b"Quill" not in room.to_line()
