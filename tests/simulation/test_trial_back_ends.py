"""Forks, comparisons, pairs, the live tutor and chat, on a real network and on both kinds of server."""

from functools import cache

import pytest

from tests.fake_server import fake_server  # noqa: F401
from tutorium import LiveTutor, chat, compare, fork, pairs, read_rooms, replay
from tutorium.datasets.pairs import rollouts
from tutorium.models import embedded
from tutorium.models.server import connection
from tutorium.models.tokens import ChatTokenizer

load_once = cache(ChatTokenizer)


@pytest.fixture(params=["embedded", "vllm", "chat"])
def back_end(request, fake_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr("tutorium.models.tokens.ChatTokenizer", load_once)
    monkeypatch.setattr(connection, "ChatTokenizer", load_once)
    if request.param != "embedded":
        return {"server": fake_server(request.param).url}
    write = embedded.EmbeddedModel.write

    async def briefly(self, chat, sampling, stream):
        """Random weights never end a line."""
        text = await write(self, chat, type(sampling)(1, 1, sampling.seed, max_tokens=4), stream)
        return type(text)(text.text, "end")

    monkeypatch.setattr(embedded.EmbeddedModel, "write", briefly)
    return {"model": request.getfixturevalue("tiny")}


@pytest.fixture
def room(starter):
    room = starter[0]
    del room.messages[next(at for at, judgment in room.judged() if judgment.issue) + 2 :]
    return room


def test_forks_and_replay(back_end, room):
    forks = fork(room, 3, feedback="Why?", samples=2, turns=1, **back_end)
    assert len(forks) == 4 and all(each.messages[:3] == room.messages[:3] for each in forks)
    if "model" in back_end:
        assert all(each.origin.tokens["cached"] > each.origin.tokens["read"] for each in forks[1:])
    assert len(list(replay(room, **back_end).other.judged())) == room.turns


def test_compare_and_pairs(back_end, room, tmp_path):
    comparison = compare(tmp_path / "arms.jsonl", arms=["always"], rooms=1, turns=2, **back_end)
    assert [arm.figures["interventions"].value for arm in comparison.arms.values()] == [0, 100]
    pairs(room, tmp_path / "pairs.jsonl", decisions=1, tries=2, rollouts=2, turns=1, **back_end)
    [rolled] = read_rooms(tmp_path / "pairs.jsonl")
    [options] = [options for _, judgment in rolled.judged() if (options := rollouts(judgment))]
    assert [len(option.scores) for option in options] == [2, 2, 2]


def test_live_and_chat(back_end):
    with LiveTutor("Which cards?", ["Ann"], **back_end) as tutor:
        assert tutor.hear("Ann", "E, I think").stage in range(1, 6)
    assert chat(["hello"], replies=1, **back_end).turns == 2


def test_an_arm_and_the_judge_may_each_have_a_server_whose_url_is_not_recorded(fake_server, tmp_path):  # noqa: F811
    ours, theirs, judges = (fake_server("chat", model=name) for name in ("small", "large:latest", "referee"))
    (tmp_path / "topics.txt").write_text("Should homework be abolished?")
    arms, out = ["tutor", f"large:latest@{theirs.url}"], tmp_path / "arms.jsonl"
    options = {"topics": tmp_path / "topics.txt", "rooms": 1, "turns": 2}
    comparison = compare(out, arms=arms, judge=f"referee@{judges.url}", server=ours.url, **options)
    assert [arm.tutor for arm in comparison.arms.values()] == ["small", "large:latest"]
    assert comparison.judge == "referee" and theirs.requests and "127.0.0.1" not in out.read_text()
    one, other = read_rooms(out)
    assert one.students == other.students and one.students[0].knowledge
