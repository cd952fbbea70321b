import json
from itertools import combinations
from random import Random

import numpy as np
import pytest

import tutorium
from tests.discourse.lessons import lessons, room, say
from tutorium import TutoriumError, read_rooms, write_rooms
from tutorium.discourse.acts.clusters import fit_acts
from tutorium.discourse.acts.medoids import bic_by_k
from tutorium.discourse.acts.settings import ActSettings
from tutorium.discourse.acts.spaces import directions, open_space
from tutorium.discourse.acts.terms import stems, tokens
from tutorium.discourse.folds import deal_folds
from tutorium.room import Parent

FRAMES = {"ask": "how do i find the {} ?", "agree": "yes , agreed on {} !", "plan": "we should try {} next ."}
THINGS = ["card", "vowel", "number", "rule", "sum", "loop", "array", "oven", "flour", "graph"]


def chats(count=6, seed=0):
    random = Random(seed)
    rows = [random.choices(list(FRAMES), k=20) for _ in range(count)]
    return [
        room([say("student", FRAMES[act].format(random.choice(THINGS)), act=act) for act in row], f"c{at}")
        for at, row in enumerate(rows)
    ]


def space_of(references, **settings):
    space = open_space(ActSettings(**settings))
    space.refer_to(references)
    return space


def test_preprocessing():
    assert tokens("Don’t use x[i] or f(a), @Ana: 2 + 2 is 4?") == [
        *("don't", "use", "ARRAY_INDEXING", "or", "METHOD_CALL", ",", "MENTION", ":"),
        *("ARITHMETIC", "is", "NUMBER", "?"),
    ]
    assert stems("the parameter and completely in") == ["DT", "paramet", "CC", "complet", "IN"]


def test_sparse_products_give_the_papers_equations():
    texts = ["i am correct", "am i correct", "i think i am not", "ok"]
    words = [text.split() for text in texts]
    size = sum(map(len, words))

    def probability(clique, utterance):
        def count(said):
            return list(combinations(said, len(clique))).count(clique)

        return 0.8 * count(utterance) / len(utterance) + 0.2 * sum(map(count, words)) / size

    def similarity(target, utterance):
        return sum(
            weight * probability(clique, utterance)
            for width, weight in ((1, 0.7), (2, 0.3))
            for clique in combinations(target, width)
        )

    found = space_of(texts, smoothing=0.2, pair_weight=0.3).vectors(texts)
    np.testing.assert_allclose(found, [[similarity(y, u) for u in words] for y in words], rtol=1e-5)


def test_only_the_markov_field_hears_word_order():
    texts = ["i am correct", "am i correct", "ok"]
    assert not np.allclose(*space_of(texts).vectors(texts[:2]))
    assert np.array_equal(*space_of(texts, method="query-likelihood").vectors(texts[:2]))


def test_bic_finds_the_number_of_blobs():
    random = np.random.default_rng(0)
    points = np.eye(12)[random.integers(4, size=400)] + random.normal(0, 0.08, (400, 12))
    bic = bic_by_k(points / np.linalg.norm(points, axis=1, keepdims=True), 9, seed=0)
    assert min(bic, key=bic.get) == 4


def test_a_new_utterance_joins_the_cluster_nearest_on_average():
    texts, settings = [m.text for chat in chats() for m in chat.messages], ActSettings(clusters=3)
    space = open_space(settings)
    model = fit_acts(texts, settings, space)
    members, new = np.array(model.assign(texts, space)), ["how do we try it ?", "yes we should", "agreed"]
    distances = 1 - directions(space, new) @ directions(space, texts).T
    averages = [distances[:, members == cluster].mean(1) for cluster in range(3)]
    assert model.assign(new, space) == np.argmin(averages, axis=0).tolist()


def test_evaluate_maps_each_method_to_its_accuracy(cli, tmp_path, encoder):
    write_rooms(chats(), tmp_path / "rooms.jsonl")
    (tmp_path / "acts.toml").write_text(f"encoder = '{encoder}'\nmax_clusters = 5")
    command = (
        "acts",
        "evaluate",
        tmp_path / "rooms.jsonl",
        "--label",
        "act",
        "--config",
        tmp_path / "acts.toml",
    )
    scores = json.loads(cli(*command, "--json")[1])
    assert list(scores) == ["majority", "mrf", "query-likelihood", "leading-tokens", "embeddings"]
    assert scores["majority"]["accuracy"] < 45 and scores["mrf"]["accuracy"] == 100
    assert {figures["predictions"] for figures in scores.values()} == {120}
    assert "100.0" in cli(*command, "--method", "mrf")[1]


def test_embeddings_group_what_is_said_alike(encoder):
    scores = tutorium.evaluate_acts(
        lessons(3), "talk_move", method=["embeddings"], encoder=encoder, clusters=5
    )
    assert scores["embeddings"]["accuracy"] == 100


def test_a_held_out_rooms_labels_name_no_cluster():
    rooms = chats(3)
    for chat in rooms:
        for message in chat.messages:
            message.labels["act"] = chat.id
    assert tutorium.evaluate_acts(rooms, "act", method="mrf")["mrf"]["accuracy"] == 0


def test_a_fork_is_held_out_with_its_parent():
    rooms = chats(6)
    rooms[4].origin.parent, rooms[5].origin.parent = Parent(id="c0", at=3), Parent(id="c4", at=5)
    tests = [test for _, test in deal_folds(rooms, 4, seed=0)]
    assert sorted(tests) == [[0, 4, 5], [1], [2], [3]]


def test_a_saved_model_labels_other_rooms_alike(cli, tmp_path):
    write_rooms(chats(), tmp_path / "a.jsonl")
    write_rooms(
        [*chats(2, seed=1), room([say("student", ""), say("student", "零")], "odd")], tmp_path / "b.jsonl"
    )
    model = tmp_path / "acts.json"
    first = ("acts", "cluster", tmp_path / "a.jsonl", "--clusters", 3, "--sample", 60, "--save", model)
    assert "how do i find the" in cli(*first, "--out", tmp_path / "a2.jsonl")[1]
    assert "already exists" in cli(*first)[2]
    assert (
        cli("acts", "cluster", tmp_path / "b.jsonl", "--model", model, "--out", tmp_path / "b2.jsonl")[0] == 0
    )
    rooms = list(read_rooms([tmp_path / "a2.jsonl", tmp_path / "b2.jsonl"]))
    assert len({tuple(m.labels.values()) for chat in rooms[:-1] for m in chat.messages}) == 3
    assert len({chat.origin.details["labelled_by"]["act_cluster"] for chat in rooms}) == 1


def test_mistakes_name_their_remedy(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    for call, remedy in [
        (lambda: tutorium.cluster_acts(chats(), role="tutor"), "too few"),
        (lambda: tutorium.cluster_acts(room([say("student", "ok")] * 9)), "too few"),
        (lambda: tutorium.cluster_acts(room([say("student", "")] * 9)), "too few"),
        (lambda: tutorium.cluster_acts(chats(), tmp_path / "out.jsonl", name="act"), "--name"),
        (lambda: tutorium.cluster_acts(chats(), model=tmp_path / "other.json"), "not a saved"),
        (lambda: tutorium.evaluate_acts(chats(), "acts"), "Did you mean 'act'"),
        (lambda: tutorium.evaluate_acts(chats(), "act", role="tutor"), "--role student"),
        (lambda: tutorium.evaluate_acts(chats(1), "act"), "two labelled rooms"),
    ]:
        with pytest.raises(TutoriumError, match=remedy):
            call()
