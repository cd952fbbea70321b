from collections import Counter
from importlib.resources import files

from tutorium.datasets.kinship import Ties, kin_groups
from tutorium.datasets.rooms import read_rooms
from tutorium.room import Room, Topic

LINES = (files("tutorium.datasets") / "topics.jsonl").read_bytes().splitlines()
TOPICS = [Topic.model_validate_json(line) for line in LINES]


def test_each_kind_is_a_third_and_has_what_it_deals_out():
    assert Counter(topic.kind for topic in TOPICS) == {"debate": 36, "problem": 36, "planning": 36}
    for topic in TOPICS:
        sides = {stance: len(claims) for stance, claims in topic.claims.items()}
        assert sides == ({"for": 3, "against": 3} if topic.kind == "debate" else {})
        assert (4 <= len(topic.facts) <= 6) == (topic.kind == "planning")
        assert topic.answer or topic.kind != "problem"


def test_no_topic_is_near_another_or_one_of_the_starter_corpus():
    ours = [Room(id=str(number), topic=topic, students=[]) for number, topic in enumerate(TOPICS)]
    groups, _ = kin_groups([Ties.of(room) for room in read_rooms([ours, "starter:train", "starter:test"])])
    assert [group for group in groups if group[0] < len(ours) and len(group) > 1] == []
