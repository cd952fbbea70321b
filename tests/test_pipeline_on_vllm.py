"""Simulate, train, serve and evaluate against a real vLLM. Run by `make test-vllm`."""

from statistics import mean

import pytest

import tutorium
from tests.scripted import SMALL
from tutorium.codebook import default_codebook
from tutorium.datasets.examples import check_labels

pytestmark = pytest.mark.vllm


def test_rooms_made_on_vllm_train_an_adapter_that_vllm_serves(starter, tmp_path):
    rooms, tutor = tmp_path / "rooms.jsonl", tmp_path / "tutor"
    (topics := tmp_path / "topics.txt").write_text(
        "Should zoos be closed?\nPlan a class trip for 200 euros.\n"
    )
    with tutorium.serving() as url:
        summary = tutorium.simulate(rooms, server=url, topics=topics, rooms=8, turns=20, min_turns=20)
    assert (summary.turns, summary.unjudged) == (160, {})
    assert summary.tokens["read"] / summary.turns < 400
    for room in tutorium.read_rooms(rooms):
        check_labels(room, default_codebook())

    tutorium.train([rooms, starter[:3]], tutor, base=SMALL, dpo_epochs=0.2, validation=0)
    options = {"model": tutor, "labels_only": True}
    with tutorium.serving(tutor) as url:
        tutorium.annotate(starter[4:], tmp_path / "served.jsonl", server=url, **options)
        assert tutorium.evaluate(starter[5], server=url, bertscore=False).tutor.startswith("tutor@")
    tutorium.annotate(starter[4:], tmp_path / "embedded.jsonl", **options)

    def stage_shares(path):
        judgments = [judgment for room in tutorium.read_rooms(path) for _, judgment in room.judged()]
        return [share for judgment in judgments for share in judgment.probabilities.stage.values()]

    both = zip(
        stage_shares(tmp_path / "served.jsonl"), stage_shares(tmp_path / "embedded.jsonl"), strict=True
    )
    assert mean(abs(served - embedded) for served, embedded in both) < 0.02
