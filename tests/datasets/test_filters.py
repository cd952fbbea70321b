import pytest

from tutorium.datasets.filters import filter_rooms
from tutorium.datasets.rooms import read_rooms, write_rooms
from tutorium.errors import TutoriumError
from tutorium.room import Parent


@pytest.fixture
def kept(tmp_path):
    def run(rooms, **conditions):
        filter_rooms(rooms, tmp_path / "out.jsonl", overwrite=True, **conditions)
        return [room.id for room in read_rooms(tmp_path / "out.jsonl")]

    return run


def copy(room, id):
    return room.model_copy(deep=True, update={"id": id})


def test_each_condition(starter, kept):
    ended, short, bare, checked, other, _ = starter
    ended.origin.ended, other.origin.source = "closed", "Lab"
    short.messages = short.messages[:2]
    checked.messages[0].judgment.by, checked.messages[0].judgment.issue = "person:A", "9.9"
    for message in bare.messages:
        message.judgment = None
    assert kept(starter, ended="farewell, closed") == [ended.id]
    assert kept(starter, source=["lab"]) == [other.id]
    assert kept(starter, max_turns=2) == [short.id]
    assert kept(starter, labelled=False) == [bare.id]
    assert kept(starter, labelled_by="person") == kept(starter, issue="9.9") == [checked.id]
    assert kept(starter[:3], stage=4) == kept(starter[:3], min_turns=3, labelled=True) == [ended.id]


def test_near_duplicates_go_and_forks_stay(starter, kept):
    edited, fork = copy(starter[0], "edited"), copy(starter[0], "fork")
    edited.messages[1].text = edited.messages[2].text.upper()
    fork.origin.parent = Parent(id=starter[0].id, at=len(fork.messages) - 1)
    fork.messages[-1] = starter[1].messages[0]
    rooms = [*starter, edited, fork, copy(fork, "again")]
    assert kept(rooms) == [*(room.id for room in starter), "fork"]
    assert len(kept(rooms, keep_duplicates=True)) == 9


def test_a_room_dropped_for_its_ending_does_not_take_its_twin(starter, kept):
    twin = copy(starter[0], "twin")
    twin.origin.ended = "closed"
    assert kept([starter[0], twin], ended="closed") == ["twin"]


def test_a_filter_that_keeps_nothing_leaves_the_file(starter, tmp_path):
    write_rooms(starter, path := tmp_path / "rooms.jsonl")
    with pytest.raises(TutoriumError, match=r"No room is left \(6 dropped: source\)"):
        filter_rooms(path, path, overwrite=True, source="typo")
    with pytest.raises(TutoriumError, match="Did you mean 'min_turns'"):
        filter_rooms(path, path, min_turn=3)
    assert list(read_rooms(path)) == starter
