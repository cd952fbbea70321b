import random
from collections import Counter

import pytest

from tutorium.datasets.lookalikes import Lookalikes
from tutorium.datasets.rooms import read_rooms
from tutorium.datasets.splits import hold_out, split
from tutorium.errors import TutoriumError
from tutorium.room import Room

CARDS = (
    "Four cards show {}. Each has a letter on one side and a number on the other. Which must you turn to "
    "test the rule that every card with a vowel has an even number behind it?"
)


def room(id, topic, source="ours", family=None, parent=None, said=None):
    return Room(
        id=id,
        topic={"text": topic, "family": family},
        students=[{"name": "Ana"}],
        messages=[{"speaker": "Ana", "role": "student", "text": said or f"I am in {id}"}],
        origin={"source": source, "parent": parent and {"id": parent, "at": 0}},
    )


def subject(number):
    draw = random.Random(number)
    return " ".join("".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(8))


def corpus(count=40):
    return [room(f"r{n}", subject(n)) for n in range(count)]


def card_rooms(count=100):
    return [room(f"d{n}", CARDS.format(f"{'AE'[n % 2]}, K, 4, {n % 3}"), "cards") for n in range(count)]


def ids(rooms):
    return {room.id for room in read_rooms(rooms)}


def ever_parted(rooms, names):
    return any(0 < len(ids(hold_out(rooms, 0.5, seed)[1]) & names) < len(names) for seed in range(12))


def test_every_room_lands_once_in_the_shares_asked_for(tmp_path):
    rooms = corpus(50)
    result = split(iter(rooms), tmp_path, test=0.2)
    assert result.rooms == {"train": 35, "validation": 5, "test": 10}
    assert sorted(read_rooms(result.files.values()), key=lambda room: int(room.id[1:])) == rooms
    assert len(list(tmp_path.iterdir())) == 3


def test_the_seed_decides_and_the_order_does_not():
    rooms = corpus() + card_rooms(15)
    held = ids(hold_out(rooms, 0.25, 1)[1])
    assert held == ids(hold_out(rooms[::-1], 0.25, 1)[1]) != ids(hold_out(rooms, 0.25, 2)[1])


@pytest.mark.parametrize(
    "kin",
    [
        [room("a", "Should zoos close?"), room("b", "should  ZOOS close")],
        [
            room("a", "Should our town ban cars from the market square at weekends? Agree on a position."),
            room("b", "Debate: should the town ban private cars from its market square every weekend?"),
        ],
        [room("a", "Zoos", family="animals"), room("b", "Circuses", family="animals")],
        [room("a", "Zoos"), room("b", "Circuses", "replay", parent="a"), room("c", "Farms", parent="b")],
        [room("a", "Zoos", parent="gone"), room("b", "Circuses", parent="gone")],
        [room("a", "Zoos", said="the same words"), room("b", "Circuses", said="the same  words")],
        [room("a", "Zoos"), room("b", "Zoos", "pilot"), room("c", "Zoos", "pilot")],
    ],
    ids=["topic", "near-duplicate", "family", "forks", "orphans", "transcript", "small source"],
)
def test_kin_stay_together(kin):
    assert not ever_parted(corpus() + kin, ids(kin))


def test_topics_that_share_only_their_form_are_parted():
    pair = [room(x, f"Should schools ban {x}? Agree on a recommendation.") for x in ("phones", "homework")]
    assert ever_parted(corpus() + pair, ids(pair))


def test_a_single_task_splits_by_room_alone_or_mixed(tmp_path):
    assert len(hold_out(card_rooms(), 0.1, 0)[1]) == 10
    result = split(card_rooms() + corpus(), tmp_path)
    assert result.by_room == ["cards"]
    assert result.sources["cards"] == {"train": 80, "validation": 10, "test": 10}
    assert result.sources["ours"] == {"train": 32, "validation": 4, "test": 4}


def test_forks_of_a_single_task_follow_their_own_parents():
    parents = card_rooms(20)
    forks = [room(f"{parent.id}-fork", parent.topic.text, parent=parent.id) for parent in parents]
    held = ids(hold_out(parents + forks + corpus(), 0.5, 0)[1])
    assert sum(parent.id in held for parent in parents) == 10
    assert all((parent.id in held) == (f"{parent.id}-fork" in held) for parent in parents)


def test_questions_in_one_long_template_keep_their_rooms_together():
    rooms = [room(f"{x}{n}", f"{CARDS} Think of {x}.") for x in ("cats", "dogs", "eels") for n in range(4)]
    assert list(Counter(room.topic.text for room in hold_out(rooms, 0.3, 0)[1]).values()) == [4]


def test_a_common_template_does_not_chain_topics_together():
    rooms = [room(f"t{n}", f"{CARDS} {subject(n)}") for n in range(18)]
    assert len(hold_out([*rooms, room("a", "Zoos"), room("b", "Farms")], 0.5, 0)[1]) == 10


def test_a_small_corpus_fills_every_part_or_says_why_not(tmp_path):
    assert set(split(corpus(3), tmp_path / "a").rooms.values()) == {1}
    assert [len(part) for part in hold_out(corpus(1), 0.5, 0)] == [1, 0]
    assert hold_out(corpus(), 0, 0)[1] == []
    with pytest.raises(TutoriumError, match="Too few"):
        split(corpus(2), tmp_path / "b")
    with pytest.raises(TutoriumError, match="below 1"):
        split(corpus(), tmp_path / "c", test=20)


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "test.jsonl").write_text("mine")
    with pytest.raises(TutoriumError, match="already exists"):
        split(corpus(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_lookalikes_finds_what_comparing_all_pairs_finds():
    draw = random.Random(0)
    bases = [draw.sample(range(5000), 30) for _ in range(50)]
    sets = [{str(x) for x in draw.sample(base, 25)} for base in bases for _ in range(4)]
    index = Lookalikes(0.7)
    found = {(a, b) for a, features in enumerate(sets) for b in index.add(features)}
    alike = {
        (a, b) for a, x in enumerate(sets) for b, y in enumerate(sets[:a]) if len(x & y) >= 0.7 * len(x | y)
    }
    assert found <= alike
    assert len(found) >= 0.98 * len(alike) > 100
