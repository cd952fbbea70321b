from collections import Counter

import pytest

from tutorium.agents.personas import NAMES
from tutorium.datasets.examples import examples
from tutorium.datasets.pairs import pairs
from tutorium.datasets.rooms import read_rooms, spread
from tutorium.datasets.variants import variant
from tutorium.errors import TutoriumError
from tutorium.prompts.prompts import Prompts
from tutorium.room import Alternative

PROMPTS = Prompts(codebook_in_prompt=False)


def test_a_missing_field_gives_no_example(starter):
    room = starter[0]
    del room.messages[5:]
    room.messages[0].judgment, room.messages[1].codes, room.messages[3].judgment.feedback = None, [], None
    found = [(example.kind, example.at) for example in examples(room, PROMPTS, ("tutor", "student"))]
    assert found == [
        ("verdict", 1),
        ("verdict", 2),
        ("verdict", 3),
        ("student", 0),
        ("student", 2),
        ("student", 3),
    ]


def test_students_learn_to_close_only_where_the_group_finished(starter):
    def closings(room):
        return [e.at for e in examples(room, PROMPTS, ["student"]) if " close\n" in e.chat.answer]

    assert closings(starter[0]) == [len(starter[0].messages) - 1]
    starter[0].origin.ended = "limit"
    assert closings(starter[0]) == []


def test_a_label_outside_the_codebook_is_named(starter):
    starter[0].messages[1].judgment.issue = "2.4"
    with pytest.raises(TutoriumError, match=r"w100, message 2: the codebook has no issue 2\.4 in stage 1"):
        list(examples(starter[0], PROMPTS))


@pytest.mark.parametrize("pairing", ["hard", "random"])
def test_pairs_are_legal_differ_at_one_step_and_are_balanced(pairing):
    found = [
        pair for room in spread(read_rooms("starter:train"), 60) for pair in pairs(room, PROMPTS, pairing)
    ]
    legal = {
        stage.word: {"none", *(issue.word for issue in stage.issues)} for stage in PROMPTS.codebook.stages
    }
    longer, actions = Counter(), Counter()
    for pair in found:
        assert pair.chosen.messages() == pair.rejected.messages()
        chosen, rejected = pair.chosen.answer.split()[1:], pair.rejected.answer.split()[1:]
        longer[pair.step == "feedback", (len(chosen) > len(rejected)) - (len(chosen) < len(rejected))] += 1
        if pair.step != "feedback":
            assert rejected[1] in legal[rejected[0]]
            assert sum(one != other for one, other in zip(chosen, rejected, strict=False)) == 1
            actions.update(chosen[2:3] if pair.step == "action" else [])
    assert actions["wait"] == actions["speak"] > 100
    assert longer[False, 1] == longer[False, -1]
    assert 0.4 < longer[True, 1] / (longer[True, 1] + longer[True, -1]) < 0.6


def test_a_reviewers_correction_is_preferred_to_what_it_replaced(starter):
    judgment = starter[0].messages[3].judgment
    judgment.alternatives = [
        Alternative(kind="replaced", stage=1, issue="1.1", intervene=False, feedback="Go on.")
    ]
    verdict, feedback = [pair for pair in pairs(starter[0], PROMPTS) if pair.at == 3]
    assert verdict.rejected.answer == "Labels: defining goal wait"
    assert feedback.rejected.answer.endswith("\nFeedback: Go on.")


def test_a_name_that_is_also_a_word_is_not_renamed(starter):
    starter[0].students[0].name, starter[0].messages[-1].text = "Will", "Will it work? I will not say."
    assert variant(starter[0], NAMES, 0).messages[-1].text == "Will it work? I will not say."


def test_a_variant_renames_everywhere_and_keeps_the_labels(starter):
    room = starter[0]
    copies = [variant(room, NAMES, number) for number in range(6)]
    assert len({len(copy.messages) == len(room.messages) for copy in copies}) == 2
    for copy in copies:
        assert not any(student.name.encode() in copy.to_line() for student in room.students)
        assert [j.issue for _, j in copy.judged()][-10:] == [j.issue for _, j in room.judged()][-10:]


def test_correcting_only_a_trigger_costs_no_pair(starter):
    before = len(list(pairs(starter[0], Prompts())))
    judgment = next(judgment for _, judgment in starter[0].judged() if judgment.intervene)
    same = judgment.model_dump(include={"stage", "issue", "intervene"})
    judgment.alternatives.append(Alternative(kind="replaced", **same))
    assert len(list(pairs(starter[0], Prompts()))) == before
