import pytest

from tutorium import TutoriumError, read_topics
from tutorium.room import Topic

DEBATE = Topic(
    text="Ban cars, or not?", claims={"for": ["Clean air.", "Quiet."], "against": ["Shops suffer."]}
)


@pytest.fixture
def read(tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_topics(tmp_path / name)

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "# week 1\nNone\n\n  007  \nIs 1/2, or 0.5, more?\n"),
        ("t.txt", "Topics:\n1. None\n2. 007\n3. Is 1/2, or 0.5, more?"),
        ("t.md", "- None\n- 007\n- Is 1/2, or 0.5, more?"),
        ("t.csv", "Topic\nNone\n007\nIs 1/2, or 0.5, more?\n"),
        ("t.csv", 'None\n007\n"Is 1/2, or 0.5, more?"\n'),
        ("t.csv", "No;Question\n1;None\n2;007\n3;Is 1/2, or 0.5, more?\n"),
        ("t.json", '["None", "007", {"question": "Is 1/2, or 0.5, more?"}]'),
    ],
)
def test_lists_of_topics(read, name, text):
    assert read(name, text) == [Topic(text=text) for text in ("None", "007", "Is 1/2, or 0.5, more?")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "Ban cars, or not?\nFor: Clean air.\nPro: Quiet.\nagainst: Shops suffer.\nPlan a trip."),
        ("t.txt", "Ban cars, or not?\n+ Clean air.\n+ Quiet.\n- Shops suffer.\n\nPlan a trip."),
        ("t.txt", "Ban cars, or not?\nYes\n\n* Clean air.\n* Quiet.\n\nNo:\nShops suffer.\n\nPlan a trip."),
        ("t.csv", 'topic;pros;cons\nBan cars, or not?;"Clean air.\nQuiet.";Shops suffer.\nPlan a trip.;;'),
        (
            "t.csv",
            "topic;stance;claim\nBan cars, or not?;pro;Clean air.\nBan cars, or not?;con;Shops suffer.\n"
            "Ban cars, or not?;For;Quiet.\nPlan a trip.;;",
        ),
        (
            "t.jsonl",
            '{"text": "Ban cars, or not?", "claims": {"pro": ["Clean air.", "Quiet."]}, "against": '
            '["Shops suffer."]}\n{"text": "Plan a trip."}',
        ),
    ],
)
def test_argument_lists(read, name, text):
    assert read(name, text) == [DEBATE, Topic(text="Plan a trip.")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "Who?\nAnswer: 007\nKind: Problem\nFamily: NA\nFacts:\n- A left.\n- B stayed."),
        ("t.csv", "topic,answer,kind,family,fact\nWho?,007,problem,NA,A left.\nWho?,,,,B stayed."),
        (
            "t.jsonl",
            '{"text":"Who?","answer":"007","kind":"problem","family":"NA","facts":["A left.","B stayed."]}',
        ),
    ],
)
def test_hidden_profile_tasks(read, name, text):
    facts = ["A left.", "B stayed."]
    assert read(name, text) == [Topic(text="Who?", answer="007", kind="problem", family="NA", facts=facts)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "topic,answer\nA?,1\n,2\n", "t.csv, row 3: the topic is empty"),
        ("t.csv", "topic,kind\nA?,debat\n", "row 2: .* Did you mean 'debate'"),
        ("t.csv", "thing,other\nA?,1\n", "no column of topics"),
        ("t.csv", "answer,kind\n1,problem\n2,debate\n", "no column of topics"),
        ("t.txt", "For: Clean air.\n", "line 1: this belongs to a topic"),
        ("t.txt", "\n", "holds no topics"),
        ("t.jsonl", '{"text": "A?"}\n{"text": "B?\n', "line 2: not valid JSON"),
        ("t.jsonl", '{"text": "A?", "facts": 3}', "line 1: facts"),
    ],
)
def test_faults_are_placed(read, name, text, message):
    with pytest.raises(TutoriumError, match=message):
        read(name, text)


def test_no_path_reads_the_shipped_topics():
    assert len({topic.text for topic in read_topics(None)}) > 10
