import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutorium import TutoriumError, import_rooms, read_rooms

seeded = settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
names = st.sampled_from(["Ann", "Bo Li", "Zoë", "None", "NA", "O'Neil", "Teacher"])
awkward = st.sampled_from(
    ["007", "1/2", "NA", '"', ",", ";", "\t", "\n", "=1", "Ann: x", "é", "😀", " ", "so"]
)
texts = st.lists(awkward, min_size=1, max_size=6).map("".join).map(str.strip).filter(bool)


def test_a_folder_gives_distinct_ids_and_names_what_it_leaves(cli, tmp_path):
    for name in ("a/chat.txt", "b/chat.txt", "README.md", ".hidden", "a/~$lock.xlsx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Ann: Hi\nTutor: Go on\n")
    (tmp_path / "notes.txt").write_text("Bring pens.")
    (tmp_path / "zoom.mp4").write_bytes(bytes(range(256)) * 3)
    out = tmp_path / "rooms.jsonl"
    for flags in ([], ["--overwrite"]):  # the second run must not read the first one's rooms
        status, printed, _ = cli(
            "import", tmp_path, tmp_path / "a", "--out", out, "--topic", "Hm?", "--json", *flags
        )
        assert status == 0
        assert [(room.id, room.topic.text) for room in read_rooms(out)] == [
            ("chat", "Hm?"),
            ("b/chat", "Hm?"),
        ]
    assert set(json.loads(printed)["skipped_files"]) == {"README.md", "zoom.mp4", "notes.txt"}
    assert "--overwrite" in cli("import", tmp_path, "--out", out)[2]


def test_no_messages_is_an_error(imported):
    with pytest.raises(TutoriumError, match="hold no messages"):
        imported("speaker,text\n")


@seeded
@given(
    rows=st.lists(st.tuples(st.sampled_from("ab"), names, texts | st.just("")), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_each_row_of_a_table_is_a_message_as_typed_or_is_counted(tmp_path, rows, delimiter, ending, encoding):
    rows = [*rows, ("a", "Ann", "last")]
    with (path := tmp_path / "t.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter, lineterminator=ending).writerows(
            [("room", "speaker", "text"), *rows]
        )
    summary = import_rooms(path, tmp_path / "out", overwrite=True)
    read = [(room.id, m.speaker, m.text) for room in read_rooms(tmp_path / "out") for m in room.messages]
    assert sorted(read, key=lambda row: row[0]) == sorted((r for r in rows if r[2]), key=lambda row: row[0])
    assert len(read) + summary.skipped.total() == len(rows)


@seeded
@given(turns=st.lists(st.tuples(names, texts.filter(lambda text: "\n" not in text)), min_size=1, max_size=6))
def test_every_format_gives_the_same_messages(imported, turns):
    files = [
        "\n".join(f"{name}: {text}" for name, text in turns),
        "\n".join(f"10:00:00 From {name} to Everyone:\n\t{text}" for name, text in turns),
        json.dumps({"messages": [{"name": name, "content": text} for name, text in turns]}),
    ]
    for text in files:
        [room], _ = imported(text, "t.txt")
        assert [(message.speaker, message.text) for message in room.messages] == turns


PIECES = [
    *'\n\t,;:"{}[] \0',
    *(
        "speaker,text\n",
        "room,n,speaker,text,tutorium record\n",
        "WEBVTT\n",
        "0:01.0 --> 0:02.0",
        "<v A>",
        "Ann",
    ),
    *('{"messages":[', '{"role":"user","content":', '"\\ud800"', "null", "]}", "10:00 From A:", "1", "nan"),
    *(
        '{"conversation_history":"Student: x","tutor_responses":',
        "group_id,message_type,origin,original_text\n",
    ),
]


@settings(seeded, max_examples=300)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=12), hide=st.booleans())
def test_any_file_gives_rooms_or_a_message(imported, pieces, hide):
    try:
        rooms, summary = imported("".join(pieces), "t.txt", pseudonymize=hide)
    except TutoriumError as error:
        assert "t.txt" in str(error) or "no messages" in str(error)
    else:
        assert len(rooms) == summary.rooms > 0
