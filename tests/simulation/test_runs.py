"""`simulate` and `annotate` from the outside: their files, resuming, and what they refuse."""

import asyncio
import json
import os

import pytest

import tutorium
from tests.fake_server import fake_server  # noqa: F401
from tests.scripted import SMALL, ScriptedModel
from tutorium.codebook import default_codebook
from tutorium.datasets.examples import check_labels
from tutorium.errors import TutoriumError
from tutorium.files import sole_writer
from tutorium.models.folder import DEFAULT_BASE, default_models, find_model
from tutorium.models.loading import Models
from tutorium.room import Alternative
from tutorium.simulation.runner import each
from tutorium.simulation.settings import SimulateSettings


@pytest.fixture
def served(fake_server):  # noqa: F811
    return fake_server("chat")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "rooms.jsonl"


def ids(path):
    return [room.id for room in tutorium.read_rooms(path)]


def test_a_real_model_makes_legal_rooms_and_reads_each_message_once(cli, tmp_path, out):
    (topics := tmp_path / "topics.txt").write_text(
        "Should zoos exist?\nFor: they save species\nAgainst: cages\n"
    )
    flags = ["--model", SMALL, "--topics", topics, "--rooms", 2, "--turns", 3, "--threshold", 1]
    status, _, summary = cli("simulate", *flags, "--out", out)
    assert status == 0
    assert "judges at chance" in summary
    rooms = list(tutorium.read_rooms(out))
    for room in rooms:
        check_labels(room, default_codebook())
        assert len(list(room.judged())) == 3
        assert room.origin.models == {"student": SMALL, "tutor": SMALL}
    assert min(room.origin.tokens["read"] for room in rooms) < 400 * 3


def test_the_starter_adapters_are_the_default_unless_the_settings_are_new_to_them(out):
    tutorium.simulate(out, rooms=1, turns=2)
    [room] = tutorium.read_rooms(out)
    assert [name.partition("@")[0] for name in room.origin.models.values()] == [
        "starter-student",
        "starter-tutor",
    ]
    assert len(list(room.judged())) == 2
    assert SimulateSettings.of(protocol="stepwise").default_model("tutor") == DEFAULT_BASE


def test_a_resumed_run_drops_a_torn_line_and_redoes_nothing_else(served, out):
    tutorium.simulate(out, server=served.url, rooms=3, turns=4)
    first, second, third = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(third + first + second[:200])
    summary = tutorium.simulate(out, server=served.url, rooms=4, turns=4, concurrency=2)
    assert (summary.resumed, summary.rooms) == (2, 2)
    assert ids(out) == ["s0-1", "s0-2", "s0-3", "s0-4"]
    assert out.read_bytes().splitlines(keepends=True)[::2] == [first, third]


def test_a_setting_that_changes_content_is_refused_by_name(served, tmp_path, out):
    (topics := tmp_path / "topics.txt").write_text("Plan a picnic.\n")
    options = {"server": served.url, "rooms": 1, "turns": 2, "topics": topics}
    tutorium.simulate(out, **options)
    before = out.read_bytes()
    for name, value in {"turns": 3, "seed": 1, "threshold": 0.9, "protocol": "stepwise"}.items():
        with pytest.raises(TutoriumError, match=f"was made with {name} = .*, and this run has {value}"):
            tutorium.simulate(out, **options | {name: value})
    topics.write_text("Plan a party.\n")
    with pytest.raises(TutoriumError, match="was made with topics = "):
        tutorium.simulate(out, **options)
    assert out.read_bytes() == before
    assert tutorium.simulate(out, overwrite=True, **options).resumed == 0


@pytest.mark.parametrize("content", ["my notes", '{"a": 1}\n', '{"format": 2, "id": "x"}', "starter"])
def test_another_file_is_never_touched(served, starter, out, content):
    out.write_bytes(before := starter[0].to_line() if content == "starter" else content.encode())
    with pytest.raises(TutoriumError, match="already exists"):
        tutorium.simulate(out, server=served.url)
    assert out.read_bytes() == before


def test_failed_rooms_are_recorded_and_tried_again(cli, fake_server, served, out):  # noqa: F811
    mute = fake_server("chat", say=lambda body: "As an AI, I cannot.")
    status, _, summary = cli("simulate", "--server", mute.url, "--rooms", 2, "--turns", 2, "--out", out)
    assert (status, ids(out)) == (1, [])
    assert "2 failed" in summary
    failures = [json.loads(line) for line in out.with_suffix(".failed.jsonl").read_text().splitlines()]
    assert ["assistant talk" in failure["cause"] for failure in failures] == [True, True]
    assert tutorium.simulate(out, server=served.url, rooms=2, turns=2).rooms == 2
    assert not out.with_suffix(".failed.jsonl").exists()


def test_rooms_that_keep_failing_do_not_block_new_ones(fake_server, tmp_path, out):  # noqa: F811
    (topics := tmp_path / "topics.txt").write_text("Plan a fair.\nPlan a heist.\n")
    picky = fake_server("chat", say=lambda body: "As an AI, no." if "heist" in str(body) else "Fine by me.")
    options = {
        "server": picky.url,
        "topics": topics,
        "turns": 1,
        "drafts": 1,
        "concurrency": 1,
        "threshold": 1,
    }
    assert len(tutorium.simulate(out, rooms=42, **options).failed) == 21
    assert tutorium.simulate(out, rooms=43, **options).rooms == 1


def test_a_room_without_verdicts_is_a_failure(fake_server, out):  # noqa: F811
    broken = fake_server("chat", fail=1, faults=["illegal"])
    options = {"student_server": fake_server("chat").url, "tutor_server": broken.url, "retries": 0}
    assert len(tutorium.simulate(out, rooms=1, turns=2, **options).failed) == 1


def test_an_earlier_label_is_never_scored_as_the_prediction(fake_server, starter, out):  # noqa: F811
    server = fake_server("chat", script=["illegal"])
    assert (
        tutorium.annotate(starter[0], out, server=server.url, retries=0, labels_only=True).unjudged.total()
        == 1
    )
    assert len(list(next(tutorium.read_rooms(out)).judged())) == starter[0].turns
    assert tutorium.evaluate(starter[0], out, labels_only=True).messages == starter[0].turns - 1


def test_a_second_run_on_one_output_is_refused(served, out):
    with sole_writer(out), pytest.raises(TutoriumError, match="Another run is writing"):
        tutorium.simulate(out, server=served.url)


def test_a_full_disk_stops_the_run_and_loses_no_finished_room(served, out, monkeypatch):
    writes = iter(range(99))

    def fsync(descriptor):
        if next(writes) >= 2:
            raise OSError(28, "No space left on device")

    with (
        monkeypatch.context() as full,
        pytest.raises(TutoriumError, match=r"No space left.*2 rooms are safe"),
    ):
        full.setattr(os, "fsync", fsync)
        tutorium.simulate(out, server=served.url, rooms=5, turns=2)
    assert len(ids(out)) == 2
    assert tutorium.simulate(out, server=served.url, rooms=5, turns=2).rooms == 3


def test_a_slow_item_holds_up_no_other():
    async def run():
        done, last = [], asyncio.Event()

        async def work(item):
            await (last.wait() if item == 0 else asyncio.sleep(0))
            done.append(item)
            if item == 9:
                last.set()

        await each(range(10), work, 2)
        return done

    assert asyncio.run(run()) == [*range(1, 10), 0]


def test_it_runs_where_an_event_loop_is_running_as_in_a_notebook(served, out):
    async def cell():
        return tutorium.simulate(out, server=served.url, rooms=1, turns=2)

    assert asyncio.run(cell()).turns == 2


def test_an_estimate_scales_a_sample_and_writes_nothing(served):
    estimate = tutorium.estimate(server=served.url, rooms=1000, turns=3)
    assert (estimate.sample, estimate.turns) == (8, 3000)
    assert estimate.tokens["written"] > 3000


def test_annotation_is_causal_reads_a_room_once_and_keeps_earlier_labels(starter, tiny, out):
    whole, start = (
        starter[0],
        starter[0].model_copy(update={"id": "start", "messages": starter[0].messages[:7]}),
    )
    whole.messages[3].judgment.alternatives = [Alternative(kind="candidate", feedback="Lost.")]
    options = {"model": tiny, "labels_only": True, "dtype": "float32", "concurrency": 1}
    tutorium.annotate([whole, start], out, **options)
    judged, judged_start = tutorium.read_rooms(out)
    for at, early in judged_start.judged():
        assert early.probabilities.stage == pytest.approx(
            judged.messages[at].judgment.probabilities.stage, abs=1e-3
        )
    assert judged.origin.tokens["read"] < judged.origin.tokens["cached"] / 10
    [earlier] = judged.messages[3].judgment.alternatives
    assert earlier.alternatives == [{"kind": "candidate", "feedback": "Lost."}]
    assert (earlier.by, earlier.issue, earlier.feedback) == (
        "model-labelled",
        "1.2",
        whole.messages[3].judgment.feedback,
    )
    assert [message.text for message in judged.messages] == [message.text for message in whole.messages]

    assert tutorium.annotate([whole, start], out, **options).rooms == 0
    whole.messages[0].text = "Edited."
    with pytest.raises(TutoriumError, match="w100 has changed"):
        tutorium.annotate([whole, start], out, **options)
    with pytest.raises(TutoriumError, match="also being read"):
        tutorium.annotate(out, out, overwrite=True, **options)


def test_annotation_writes_would_be_feedback_and_counts_a_sliding_window(served, starter, out):
    summary = tutorium.annotate(starter[0], out, server=served.url, threshold=0, window=2300)
    [room] = tutorium.read_rooms(out)
    assert all(judgment.feedback for _, judgment in room.judged() if judgment.intervene)
    assert summary.interventions > 0
    assert len(room.messages) == len(starter[0].messages)
    assert 0 < summary.shortened < room.turns


def test_planted_issues_do_not_follow_the_topics(tmp_path, monkeypatch):
    monkeypatch.setattr(Models, "_embedded", lambda self, source: ScriptedModel())
    (topics := tmp_path / "topics.txt").write_text("Should homework go?\nShould cars go?")
    tutorium.simulate(tmp_path / "rooms.jsonl", topics=topics, plant="1.1,1.2", rooms=4, turns=6)
    rooms = tutorium.read_rooms(tmp_path / "rooms.jsonl")
    assert len({(room.topic.text, m.cue) for room in rooms for m in room.messages if m.cue}) == 4


def test_the_starter_adapters_have_names():
    for role, path in default_models().items():
        named, default = find_model(f"starter-{role}"), find_model(path)
        assert (named.label, named.folder) == (default.label, default.folder)
