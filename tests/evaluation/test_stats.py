import gc
from collections import Counter
from itertools import islice
from statistics import fmean, pstdev

import pytest

from tutorium.codebook import default_codebook
from tutorium.datasets.rooms import read_rooms
from tutorium.evaluation import analyses
from tutorium.evaluation.realism import evenness, stances_held
from tutorium.evaluation.stats import stats
from tutorium.room import Judgment, Message, Room

STUDENTS = [{"name": "Ana", "profile": "19, calm; for"}, {"name": "Bo", "profile": "20; leans against a ban"}]


def say(speaker, text="Yes.", stage=None, **more):
    judgment = stage and Judgment(stage=stage, issue=None, intervene=False)
    role = "tutor" if speaker == "Tutor" else "student"
    return Message(speaker=speaker, role=role, text=text, judgment=judgment, **more)


def room(*messages, ended=None):
    return Room(id="r", topic={"text": "Zoos"}, students=STUDENTS, messages=messages, origin={"ended": ended})


def test_table_one_matches_a_plain_count(starter):
    found = stats(iter(starter))
    judgments = [judgment for room in starter for _, judgment in room.judged()]
    exploring = [sum(judgment.stage == 2 for _, judgment in room.judged()) for room in starter]
    lengths = [len(m.text.split()) for room in starter for m in room.messages if m.role == "student"]
    assert (found.rooms, found.messages) == (6, sum(len(room.messages) for room in starter))
    assert found.stages[2].percent == pytest.approx(100 * sum(exploring) / len(judgments))
    assert found.stages[2].sd == pytest.approx(pstdev(exploring))
    assert +Counter(found.issues) == Counter(judgment.issue for judgment in judgments if judgment.issue)
    assert len(found.issues) == 40
    assert (found.realism.words.mean, found.realism.words.sd) == pytest.approx(
        (fmean(lengths), pstdev(lengths))
    )


def test_fault_rates_count_first_drafts():
    long = "We should count the visitors before we decide anything at all."
    realism = stats(
        room(
            say("Ana", long),
            say("Bo", long),
            say("Bo", long, cue="2.4"),
            say("Ana", "Fine.", rejected=["speaks for another", "repeat"]),
            say("Bo", "*sighs* Fine."),
        )
    ).realism
    assert realism.faults == {"repeat": 1, "speaks for another": 1, "stage direction": 1}
    assert realism.near_repeats.percent == realism.out_of_role.percent == realism.regenerated.percent == 20


def test_distinct_2_compares_across_sizes():
    few, many = (stats(islice(read_rooms("starter:train"), count)).realism for count in (40, 200))
    assert few.distinct_2 == pytest.approx(many.distinct_2, abs=4)
    assert stats(room(*[say("Ana", "the same old thing")] * 1500)).realism.distinct_2 < 1
    assert stats(room(say("Ana", "too few words"))).realism.distinct_2 is None


def test_evenness_counts_silent_members():
    assert evenness(room(say("Ana"), say("Bo"))) == pytest.approx(1)
    assert evenness(room(say("Ana"), say("Ana"))) == 0


@pytest.mark.parametrize(
    ("replies", "held"),
    [
        (["You're right, I agree."], [False]),
        (["I agree it costs a lot, but close them."], [True]),
        (["No.", "No.", "No.", "You have convinced me."], [True]),
    ],
)
def test_a_stance_is_lost_by_giving_way_at_once(replies, held):
    talk = [message for reply in replies for message in (say("Ana", cue="3.5"), say("Bo", reply))]
    assert list(stances_held(room(*talk))) == held


def test_endings_count_only_rooms_that_can_show_them():
    cases = [(4, "closed"), (3, "farewell"), (5, "limit"), (5, None), (None, "closed")]
    realism = stats(room(say("Ana", stage=stage), ended=ended) for stage, ended in cases).realism
    shares = (realism.past_integration, realism.self_ended, realism.finished)
    assert [(share.count, share.of) for share in shares] == [(3, 4), (3, 4), (1, 3)]


def test_nothing_to_count_is_no_error():
    assert stats([]).realism.words is None
    assert stats(room()).stages == {}


def test_rooms_are_not_kept():
    def alive():
        return sum(type(thing) is Room for thing in gc.get_objects())

    def rooms():
        before = alive()
        yield from (room(say("Ana")) for _ in range(50))
        assert alive() <= before + 1

    assert stats(rooms()).rooms == 50


def test_the_papers_analyses():
    talk = room(
        say("Ana", stage=1, codes=["I6"]),
        say("Tutor"),
        say("Tutor"),
        say("Ana", stage=2, codes=["G1", "G9"]),
        say("Ana", stage=2, codes=["I1"]),
        say("Tutor"),
    )
    assert analyses.stage_promotion([talk], default_codebook())[:2] == [[0, 50, 0, 0, 0], [0, 50, 0, 0, 0]]
    assert analyses.intervention_gaps(talk) == [2]
    assert dict(analyses.messages_per_student(talk)) == {"Ana": 3, "Bo": 0}
    assert analyses.code_transitions(talk) == {("I6", "G1"): 1, ("I6", "G9"): 1}
    assert analyses.code_transitions(talk, across_feedback=False) == {("G1", "I1"): 1, ("G9", "I1"): 1}
