import pytest

from tutorium import TutoriumError


def test_rooms_roles_labels_and_other_columns(imported, said):
    text = "Group,Name,Role,Time,Message,Act,step\n"
    text += "1,Ann,pupil,9:00,NA,ask,007\n2,Bo,,,Hi,,\n1,Kim,Teacher,,Why?,,\n"
    [one, two], _ = imported(text)
    assert said(one) == [("Ann", "student", "NA"), ("Kim", "tutor", "Why?")]
    first = one.messages[0]
    assert (first.time, first.labels, first.columns) == ("9:00", {"act": "ask"}, {"step": "007"})
    assert (one.id, two.id, [student.name for student in one.students]) == ("1", "2", ["Ann"])


def test_flags_name_other_columns(imported, said):
    flags = {"speaker_column": "wer", "text_column": "Was", "room_column": "raum", "label_column": ["Art"]}
    [room], _ = imported(
        "Raum;Wer;Was;Art;text\nx;Ann;Ja;a;t\nx;Ms. Bo;Nein;;\nx;Kim;So;;\n", tutor="kim", **flags
    )
    assert said(room) == [("Ann", "student", "Ja"), ("Ms. Bo", "student", "Nein"), ("Kim", "tutor", "So")]
    assert (room.id, room.messages[0].labels, room.messages[0].columns) == ("x", {"Art": "a"}, {"text": "t"})


def test_a_missing_column_names_the_remedy(imported):
    with pytest.raises(TutoriumError, match="--speaker-column and --text-column"):
        imported("wer,was\nAnn,Ja\n")
    with pytest.raises(TutoriumError, match=r"no column 'grup'\. Did you mean 'group'"):
        imported("group,speaker,text\n1,Ann,Yes\n", room_column="grup")


def test_empty_cells_continue_those_above_and_are_counted(imported, said):
    [room], summary = imported("room,speaker,text\na,Tutor,One\n,,Two\na,Bo,\n")
    assert said(room) == [("Tutor", "tutor", "One"), ("Tutor", "tutor", "Two")]
    assert summary.skipped["with no text"] == 1
    assert "speaker above: 1." in str(summary) and "room above: 1." in str(summary)


def test_a_group_that_met_twice_makes_two_rooms(imported):
    rooms, _ = imported("group,session,speaker,text\nA,1,Ann,x\nA,2,Ann,y\n")
    assert [room.id for room in rooms] == ["A/1", "A/2"]


def test_judgments_typed_by_hand(imported):
    text = "speaker;text;stage;issue;intervene\nAnn;x;2;2,4;Yes\nBo;y;;unclear goal;\nAnn;z;;;\n"
    [room], _ = imported(text, labeller="R1")
    verdicts = [(j.stage, j.issue, j.intervene, j.by) for _, j in room.judged()]
    assert verdicts == [(2, "2.4", True, "person:R1"), (1, "1.1", False, "person:R1")]


@pytest.mark.parametrize(
    "name", ["T", "T2", "T/R1", "Ms.Lee", "Mr Van", "Teacher 1", "Kim (TA)", "facilitator"]
)
def test_teachers_get_the_tutor_role(imported, name):
    [room], _ = imported(f"speaker,text\n{name},x\nTa,x\nTom,x\nMissy,x\nAi,x\nStudent T,x\n")
    assert [message.role for message in room.messages] == ["tutor"] + ["student"] * 5


@pytest.mark.parametrize("header", ["Group No.", "Group name", "Team Number"])
def test_groups_are_told_apart_under_their_usual_headers(imported, header):
    rooms, _ = imported(f"{header},speaker,text\n1,Ann,x\n2,Bo,y\n")
    assert [room.id for room in rooms] == ["1", "2"]


def test_each_class_has_its_own_group_1_but_a_label_called_class_parts_nothing(imported):
    rooms, _ = imported("Class,Group,speaker,text\n7A,1,Ann,x\n7A,1,Bo,y\n7B,1,Cy,z\n")
    assert [(room.id, room.turns) for room in rooms] == [("1/7A", 2), ("1/7B", 1)]
    assert rooms[1].messages[0].columns == {"Class": "7B"}
    [room], _ = imported("class,group,speaker,text\nask,1,Ann,x\ntell,1,Bo,y\nask,1,Ann,z\n")
    assert room.turns == 3


def test_names_in_two_columns_and_a_role_stated_once(imported, said):
    [room], _ = imported("First name,Last name,Role,Text\nKim,Roe,Teacher,a\nKim,Lee,,b\nKim,Roe,,c\n")
    assert said(room) == [("Kim Roe", "tutor", "a"), ("Kim Lee", "student", "b"), ("Kim Roe", "tutor", "c")]


def test_speech_marks_in_a_tsv_swallow_no_rows(imported):
    [room], _ = imported('speaker\ttext\nAnn\t"Why not\nBo\tok\nAnn\the said"\n', "chat.tsv")
    assert [message.text for message in room.messages] == ['"Why not', "ok", 'he said"']
    [room], _ = imported('speaker\ttext\nAnn\t"two\nlines"\n', "chat.tsv")
    assert room.messages[0].text == "two\nlines"


def test_a_tutor_who_is_not_there_is_an_error(imported):
    with pytest.raises(TutoriumError, match="No speaker or role is called 'Okoro'"):
        imported("speaker,text\nAnn,hi\nMs Okoro,hello\n", tutor="Okoro")


def test_a_group_typed_in_another_case_or_width_is_one_room(imported):
    rooms, _ = imported("group,speaker,text\nRed 1,Ann,x\nred 1,Bo,y\nRed \uff11,Ann,z\n")
    assert [(room.id, room.turns) for room in rooms] == [("Red 1", 3)]


def test_a_row_that_only_names_its_group_starts_that_group(imported):
    rooms, _ = imported("group,speaker,text\nRed,,\n,Ann,Hi\nBlue,,\n,Bo,Hello\n")
    assert [(room.id, room.messages[0].text) for room in rooms] == [("Red", "Hi"), ("Blue", "Hello")]


def test_labels_that_make_no_judgment_are_pointed_out(imported):
    assert "want of a column 'intervene'" in str(imported("speaker,text,stage,issue\nAnn,Hi,1,\n")[1])


def test_an_exported_sheet_without_its_record_is_refused(imported):
    with pytest.raises(TutoriumError, match="'tutorium record' is gone"):
        imported("room,n,speaker,text,stage,issue,intervene,labelled by\na,1,Ann,Hi,2,,no,model-labelled\n")
