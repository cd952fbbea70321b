import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutorium import Judgment, Message, Room, TutoriumError, export, import_rooms, read_rooms, write_rooms
from tutorium.datasets.rooms import room_features
from tutorium.room import Origin, Student, Topic

seeded = settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
awkward = [
    "None",
    "007",
    "1/2",
    "=A1",
    "'=A1",
    "@Ann",
    " x ",
    "a\r\nb",
    "\u2028",
    "_x000D_",
    "<r>x</r>",
    "\0",
    '"',
]
texts = st.lists(st.sampled_from(awkward) | st.text(max_size=4), max_size=3).map("".join)
words = st.dictionaries(texts, texts, max_size=2)
judgments = st.builds(
    Judgment,
    stage=st.just(2),
    issue=st.just("2.4"),
    why=st.none() | texts,
    by=st.none() | texts,
    reasons=words,
)
messages = st.builds(
    Message,
    speaker=texts,
    text=texts,
    codes=st.lists(texts, max_size=2),
    judgment=st.none() | judgments,
    labels=words,
    columns=words,
    added_by_a_script=texts,
)
rooms = st.builds(
    Room,
    id=texts,
    topic=st.builds(Topic, text=texts, answer=st.none() | texts),
    students=st.lists(st.builds(Student, name=texts), max_size=2),
    messages=st.lists(messages, max_size=3),
    origin=st.builds(Origin, details=words),
)


@seeded
@given(corpus=st.lists(rooms, max_size=2))
def test_a_room_file_loses_nothing(tmp_path, corpus):
    assert write_rooms(corpus, tmp_path / "rooms", overwrite=True) == len(corpus)
    assert list(read_rooms(tmp_path / "rooms")) == corpus
    for line in (tmp_path / "rooms").read_bytes().splitlines():
        assert list(json.loads(line)) == ["format", "id", "topic", "students", "messages", "origin"]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@seeded
@given(room=rooms)
def test_a_sheet_loses_nothing(tmp_path, form, room):
    export([room], form, tmp_path / "sheet", overwrite=True)
    import_rooms(tmp_path / "sheet", tmp_path / "rooms", overwrite=True)
    assert list(read_rooms(tmp_path / "rooms")) == [room]


@seeded
@given(cut=st.integers(1, 2000))
def test_a_torn_line_is_an_error_with_its_number(tmp_path, starter, cut):
    (path := tmp_path / "rooms").write_bytes(starter[0].to_line() + starter[1].to_line()[:cut])
    with pytest.raises(TutoriumError, match="line 2"):
        list(read_rooms(path))


def test_a_file_saved_on_windows_reads_the_same(tmp_path, starter):
    lines = [room.to_line().replace(b"\n", b"\r\n\r\n") for room in starter]
    (path := tmp_path / "rooms").write_bytes(b"\xef\xbb\xbf" + b"".join(lines))
    assert list(read_rooms([path, starter[0]])) == [*starter, starter[0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 2, "id": "a", "topic": {"text": ""}, "students": []}', "reads room format 1"),
        (b'{"messages": []}', "`tutorium import` makes rooms"),
        (b'{"id": "a", "topic": {"text": ""}, "students": [{}]}', r"line 1: students\.0\.name"),
    ],
)
def test_faults_are_placed(tmp_path, content, message):
    (path := tmp_path / "rooms").write_bytes(content + b"\n")
    with pytest.raises(TutoriumError, match=message):
        list(read_rooms(path))


def test_a_failed_write_leaves_the_old_file(tmp_path, starter):
    write_rooms(starter, path := tmp_path / "rooms")
    with pytest.raises(TutoriumError, match="already exists"):
        write_rooms([], path)
    with pytest.raises(TutoriumError, match="Did you mean 'starter:test'"):
        write_rooms(read_rooms([starter[0], "starter:tset"]), path, overwrite=True)
    assert list(read_rooms(path)) == starter and list(tmp_path.iterdir()) == [path]


def test_the_published_features_load_a_mixed_file(tmp_path, starter):
    from datasets import load_dataset

    odd = Room(
        id="007",
        topic=Topic(text="None", answer="1/2"),
        students=[],
        messages=[Message(speaker="NA", role="tutor", text="1", labels={"act": "2"})],
        origin=Origin(details={"scores": [1, "a", 0.25]}),
    )
    write_rooms([*starter, odd], path := tmp_path / "rooms.jsonl")
    # Small chunks stand in for a large file, whose late rooms have fields that its first chunk lacks.
    options = {"features": room_features(), "chunksize": 10_000, "cache_dir": tmp_path / "cache"}
    loaded = load_dataset("json", data_files=str(path), split="train", **options)
    assert [Room(**row) for row in loaded] == [*starter, odd]
