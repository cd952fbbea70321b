from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tutorium import TutoriumError
from tutorium.datasets.reviews import Decision, append_decision, prefix_hashes, read_decisions, review_file


def decision(at=0, reviewer="Ana", stage=1, **more):
    label = stage and {"stage": stage, "issue": None, "intervene": False}
    return Decision(reviewer=reviewer, room="r", at=at, seen="s", mode="random", label=label, **more)


def test_the_last_decision_stands_and_can_be_taken_back(tmp_path):
    path = tmp_path / "reviews.jsonl"
    for each in (decision(0), decision(1), decision(0, stage=2), decision(1, stage=None), decision(0, "Ben")):
        append_decision(path, each)
    standing = [(each.reviewer, each.at, each.label.stage) for each in read_decisions([path])]
    assert standing == [("Ana", 0, 2), ("Ben", 0, 1)]
    assert len(path.read_text().splitlines()) == 5


def test_across_files_the_later_decision_stands(tmp_path):
    append_decision(tmp_path / "new", decision(stage=2, time="2026-02-01"))
    append_decision(tmp_path / "old", decision(stage=1, time="2026-01-01"))
    assert [each.label.stage for each in read_decisions([tmp_path / "new", tmp_path / "old"])] == [2]


def test_writers_at_once_lose_nothing(tmp_path):
    path = tmp_path / "reviews.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: append_decision(path, decision(at)), range(60)))
    assert sorted(each.at for each in read_decisions([path])) == list(range(60))


@pytest.mark.parametrize(("cut", "kept"), [(1, [0, 1]), (20, [0])])
def test_a_torn_last_line_is_dropped_and_a_whole_one_kept(tmp_path, cut, kept):
    path = tmp_path / "reviews.jsonl"
    append_decision(path, decision(0))
    append_decision(path, decision(1))
    path.write_bytes(path.read_bytes()[:-cut])
    assert [each.at for each in read_decisions([path])] == kept
    append_decision(path, decision(2))
    assert [each.at for each in read_decisions([path])] == [*kept, 2]


@pytest.mark.parametrize(("line", "cause"), [('{"format": 2}', "review format 1"), ("junk", "not a review")])
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "reviews.jsonl").write_text(f"{decision().model_dump_json()}\n{line}\n")
    with pytest.raises(TutoriumError, match=f"line 2.*{cause}"):
        read_decisions([tmp_path / "reviews.jsonl"])


def test_a_file_of_another_kind_is_not_taken_for_a_torn_line(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    append_decision(tmp_path / "notes", decision())
    assert (tmp_path / "notes").read_text().startswith("my notes\n")


def test_reviews_lie_beside_the_corpus_but_never_in_the_package():
    assert review_file("data/rooms.v2.jsonl") == Path("data/rooms.v2.reviews.jsonl")
    assert review_file("starter:test") == Path("starter-test.reviews.jsonl")


def test_a_hash_covers_the_messages_so_far_and_no_labels(starter):
    room = starter[0]
    before = prefix_hashes(room)
    room.messages[0].judgment, room.messages[3].text = None, "Something else."
    assert [old == new for old, new in zip(before, prefix_hashes(room), strict=True)][:5] == [1, 1, 1, 0, 0]
