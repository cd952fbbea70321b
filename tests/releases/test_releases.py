"""What users stored with a release must open, whole, in every later one.

Each folder here was written by the release that it is named after. Never edit one: add the next beside it.
Its reviews and ratings are made up.
"""

import json
from pathlib import Path

import pytest

import tutorium
from tutorium.datasets.reviews import read_decisions
from tutorium.discourse.strategy.model import StrategyModel

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/rooms.jsonl"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    """What that release made of its own files."""
    return json.loads((release / "expected.json").read_bytes())


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_the_first_release_is_kept():
    assert RELEASES[0].name == "0.1"


def test_rooms_lose_no_field(release):
    rooms = tutorium.read_rooms(release / "rooms.jsonl")
    assert [room.to_dict() for room in rooms] == lines(release / "rooms.jsonl")


def test_reviews_still_match_their_messages(release, expected, tmp_path):
    reviews = release / "rooms.reviews.jsonl"
    assert [each.model_dump() for each in read_decisions([reviews])] == lines(reviews)
    tutorium.agreement(release / "rooms.jsonl", out=tmp_path / "corrected.jsonl")
    room = next(tutorium.read_rooms(tmp_path / "corrected.jsonl"))
    assert [[judgment.by, judgment.confirmed_by] for _, judgment in room.judged()] == expected["reviewed"]


def test_a_trained_tutor_is_prompted_as_it_was_and_knows_its_rooms(release, expected, tmp_path):
    room = next(tutorium.read_rooms(release / "rooms.jsonl"))
    replay = tutorium.replay(room, tutor_model=release / "tutor", labels_only=True, dtype="float32")
    stages = [
        share for _, judgment in replay.other.judged() for share in judgment.probabilities.stage.values()
    ]
    assert stages == pytest.approx(expected["stages"], abs=2e-3)
    assert replay.other.origin.details == expected["details"]


def test_the_small_models_give_what_they_gave(release, expected, tmp_path):
    rooms = list(tutorium.read_rooms(release / "rooms.jsonl"))
    tutorium.tag_moves(rooms, tmp_path / "tagged.jsonl", model=str(release / "tagger"))
    tutorium.cluster_acts(tmp_path / "tagged.jsonl", tmp_path / "both.jsonl", model=release / "acts.json")
    lesson = list(tutorium.read_rooms(tmp_path / "both.jsonl"))[-1]
    assert [message.labels for message in lesson.messages] == expected["labels"]
    assert StrategyModel.load(release / "strategy.json").next_move(lesson) == pytest.approx(expected["next"])
    ranked = tutorium.rank_replies(rooms[-2], str(release / "ranker"))[0].messages[-1].replies
    assert [reply.score for reply in ranked] == pytest.approx(expected["scores"], abs=1e-3)
