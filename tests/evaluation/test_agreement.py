import json
import random

import pytest
from statsmodels.stats import inter_rater

from tests.web import samples
from tutorium import TutoriumError, agreement, read_rooms, write_rooms
from tutorium.datasets.pairs import pairs
from tutorium.datasets.reviews import (
    Decision,
    Label,
    append_decision,
    prefix_hashes,
    review_file,
    sample_rank,
)
from tutorium.evaluation.agreement import fleiss_kappa
from tutorium.evaluation.corrections import sign
from tutorium.prompts.prompts import Prompts

JUDGED = [0, 1, 2, 4, 5]


@pytest.fixture
def corpus(tmp_path):
    write_rooms([samples.uniforms()], tmp_path / "rooms.jsonl")
    return tmp_path / "rooms.jsonl"


def decide(corpus, reviewer, at, mode="random", **changes):
    room = next(read_rooms(corpus))
    judgment = room.messages[at].judgment
    label = Label(**(judgment.model_dump() if judgment else {}) | changes)
    seen = prefix_hashes(room)[at]
    append_decision(
        review_file(corpus),
        Decision(reviewer=reviewer, room=room.id, at=at, seen=seen, mode=mode, label=label),
    )


def corrected(corpus):
    agreement(corpus, out=corpus.with_name("out.jsonl"))
    return next(read_rooms(corpus.with_name("out.jsonl")))


def test_fleiss_kappa_is_statsmodels_when_every_item_has_as_many_raters():
    draw = random.Random(0)
    items = [[draw.choice([truth, truth, 0, 1, 2]) for _ in range(4)] for truth in [0, 1, 2] * 20]
    assert fleiss_kappa(items) == pytest.approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(items)[0])
    )
    assert fleiss_kappa([[1, 1], [2, 2, 2]]) == 1
    assert fleiss_kappa([[1, 1], [1, 1]]) is None


def test_the_figures_match_a_case_worked_on_paper(corpus):
    for at in JUDGED:
        decide(corpus, "Ana", at)
        decide(corpus, "Ben", at, **({"stage": 2} if at == 5 else {}))
    result = agreement(corpus)
    assert [(row.of, row.judgments, row.ratio) for row in result.valid] == [
        ("random sample", 5, 0.8),
        ("all checked", 5, 0.8),
    ]
    assert (result.valid[0].low, result.valid[0].high) == pytest.approx((0.3755, 0.9638), abs=1e-4)
    fleiss, pair, ana, ben = result.kappas
    # Stages 1 2 2 2 3 and 1 2 2 2 2 agree 0.8 of the time. Chance is 0.54 pooled, and 0.52 by reviewer.
    assert (fleiss.stage, pair.stage) == pytest.approx((0.26 / 0.46, 0.28 / 0.48))
    assert (ana.reviewers, ana.stage, ana.valid, ben.issue) == (["Ana"], 1, None, 1)
    assert ben.stage == pytest.approx(pair.stage)


def test_the_sample_holds_just_what_the_random_order_has_reached(corpus):
    first, second, *_, last = sorted(JUDGED, key=lambda at: sample_rank("uniforms", at))
    wrong = {"stage": 5, "issue": None, "intervene": False}
    decide(corpus, "Ana", first, "uncertain", **wrong)
    decide(corpus, "Ana", last, "uncertain", **wrong)
    assert [row.of for row in agreement(corpus).valid] == ["all checked"]
    decide(corpus, "Ana", second)
    assert [(row.judgments, row.ratio) for row in agreement(corpus).valid] == [(2, 1 / 2), (3, 1 / 3)]


def test_blind_labels_are_kept_apart_and_need_not_match_the_feedback(corpus):
    decide(corpus, "Ana", 2, feedback="Any doubts?")
    decide(corpus, "Ben", 2, "blind", feedback=None)
    result = agreement(corpus)
    assert {row.of: row.ratio for row in result.valid} == {"random sample": 0, "all checked": 0, "blind": 1}
    assert [(each.reviewers, each.blind) for each in result.kappas] == [(["Ana"], False), (["Ben"], True)]


def test_a_correction_names_its_people_and_keeps_what_it_replaced(corpus):
    decide(corpus, "Ana", 0)
    decide(corpus, "Ana", 2)
    for reviewer in ("Cem", "Ben"):
        decide(corpus, reviewer, 2, issue="2.2", feedback="Why do you agree?")
    room = corrected(corpus)
    kept, new = room.messages[0].judgment, room.messages[2].judgment
    assert (kept.by, kept.confirmed_by) == ("model:small", ["person:Ana"])
    assert (new.by, new.issue, new.feedback) == ("person:Ben, Cem", "2.2", "Why do you agree?")
    assert new.why is new.probabilities is None
    [old] = new.alternatives
    assert (old.kind, old.by, old.issue, old.why) == ("replaced", "model:small", "2.4", "Ann gives in.")
    assert [each.text for each in room.messages] == [each.text for each in samples.uniforms().messages]


def test_feedback_written_for_a_judgment_that_had_none_is_kept(corpus):
    room = samples.uniforms()
    room.messages[4].judgment.feedback = None
    write_rooms([room], corpus, overwrite=True)
    decide(corpus, "Ana", 4, feedback="Any doubts?")
    judgment = corrected(corpus).messages[4].judgment
    assert (judgment.by, judgment.feedback, judgment.feedback_by) == (
        "model:small",
        "Any doubts?",
        "person:Ana",
    )


def test_a_tie_leaves_the_judgment_and_records_the_dissent(corpus):
    decide(corpus, "Ana", 1)
    decide(corpus, "Ben", 1, stage=1)
    judgment = corrected(corpus).messages[1].judgment
    assert (judgment.stage, judgment.by) == (2, "model:small")
    assert [(each.kind, each.by, each.stage) for each in judgment.alternatives] == [
        ("judge", "person:Ben", 1)
    ]


def test_corrections_become_preference_pairs(corpus):
    decide(corpus, "Ana", 2, feedback="Any doubts, @Ann?")
    [pair] = [each for each in pairs(corrected(corpus), Prompts()) if (each.step, each.at) == ("feedback", 2)]
    assert "Any doubts" in str(pair.row()["chosen"]) and "What speaks against" in str(pair.row()["rejected"])


def test_blind_labels_fill_a_room_that_had_none(tmp_path):
    write_rooms([samples.bridges()], corpus := tmp_path / "rooms.jsonl")
    decide(corpus, "Ana", 0, "blind", stage=2, issue="2.2", intervene=True, trigger="shallow")
    judgment = corrected(corpus).messages[0].judgment
    assert (judgment.by, judgment.withheld, judgment.alternatives) == ("person:Ana", "added in review", [])


def test_decisions_on_a_changed_transcript_are_counted_and_left_out(corpus):
    decide(corpus, "Ana", 0)
    decide(corpus, "Ana", 5, stage=4)
    room = samples.uniforms()
    room.messages[1].text = "Something else."
    write_rooms([room], corpus, overwrite=True)
    assert (agreement(corpus).stale, corrected(corpus).messages[5].judgment.stage) == (1, 3)
    write_rooms([samples.bridges()], corpus, overwrite=True)
    with pytest.raises(TutoriumError, match="No review is about"):
        agreement(corpus, out=corpus.with_name("none.jsonl"))
    assert not corpus.with_name("none.jsonl").exists()


def test_the_command(cli, corpus):
    assert "has no reviews" in cli("agreement", corpus)[2]
    decide(corpus, "[red]Ana", 0)
    status, out, _ = cli("agreement", corpus)
    assert status == 0 and "[red]Ana, the corpus" in out and "100.0%" in out
    moved = review_file(corpus).rename(corpus.with_name("ana.jsonl"))
    assert json.loads(cli("agreement", corpus, "--reviews", moved, "--json")[1])["reviewed"] == 1
    assert "already exists" in cli("agreement", corpus, "--reviews", moved, "--out", corpus)[2]


def test_a_persons_labels_on_a_simulated_room_are_not_signed_as_the_models(starter):
    room = starter[0]
    room.origin.models["tutor"], room.origin.labels = "small", "person:R1"
    sign(room)
    assert {judgment.by for _, judgment in room.judged()} == {None}
