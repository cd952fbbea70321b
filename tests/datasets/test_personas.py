import pytest

from tutorium import TutoriumError, read_personas
from tutorium.room import Student


@pytest.fixture
def read(tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_personas(tmp_path / name)

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "p.csv",
            'Class 3\nName;AGE;Major;Focus;Profile;Prior knowledge\nNone;20.0;NA;Low;;"A.\nB."\n;;;4;007;\n',
        ),
        (
            "p.jsonl",
            '{"name": "None", "age": 20, "traits": {"subject": "NA", "focus": "low"}, '
            '"knowledge": ["A.", "B."]}\n'
            '{"focus": 4, "profile": "007", "mood": null}',
        ),
    ],
)
def test_what_is_given_is_read_and_nothing_is_made_up(read, name, text):
    assert read(name, text) == [
        Student(name="None", traits={"age": 20, "subject": "NA", "focus": 1}, knowledge=["A.", "B."]),
        Student(name="", profile="007", traits={"focus": 4}),
    ]


def test_a_stance_is_spelt_as_the_claims_are(read):
    students = read("p.csv", "stance\nPro\nAGAINST\nTorn\n")
    assert [student.traits["stance"] for student in students] == ["for", "against", "Torn"]


def test_a_misspelt_column_is_mentioned(read, capsys):
    read("p.csv", "name,motivaton\nAnn,3\n")
    assert "motivaton" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,focus\nAnn,7\n", "row 2: focus is '7'"),
        ("name,age\nAnn,old\n", "row 2: the age is 'old'"),
        ("name\nAnn\nann\n", "row 3: the name 'ann' is taken"),
        ("name\nTutor\n", "row 2: the name 'Tutor' is taken"),
        ("who,what\nAnn,3\n", "holds no personas"),
    ],
)
def test_faults_are_placed(read, text, message):
    with pytest.raises(TutoriumError, match=message):
        read("p.csv", text)
