from collections import defaultdict
from random import Random
from statistics import mean

from tutorium.agents.personas import draw_group
from tutorium.room import Student, Topic

DEBATE = Topic(
    text="Ban cars?", claims={"for": ["Air is cleaner", "It is quiet"], "against": ["Shops suffer"]}
)


def test_claims_go_to_students_on_their_side_and_both_sides_are_there():
    for seed in range(30):
        group = draw_group(DEBATE, 2 + seed % 4, Random(seed))
        known = defaultdict(set)
        for student in group:
            known[student.profile.rpartition("; ")[2]].update(student.knowledge)
        assert (known["for"], known["against"]) == ({"Air is cleaner.", "It is quiet."}, {"Shops suffer."})
        assert len({student.name for student in group}) == len(group)


def test_no_student_holds_all_the_facts():
    group = draw_group(Topic(text="Who?", facts=list("abcde")), 2, Random(0))
    assert sorted(len(student.knowledge) for student in group) == [2, 3]


def test_a_name_says_nothing_about_ability():
    advanced = defaultdict(list)
    for seed in range(4000):
        for student in draw_group(DEBATE, 5, Random(seed)):
            advanced[student.name].append(student.traits["level"] == "advanced")
    assert all(0.22 < mean(draws) < 0.45 for draws in advanced.values())


def test_a_users_personas_are_kept_and_only_their_gaps_are_drawn():
    given = [
        Student(name="Ana", profile="9, loves frogs"),
        Student(name="", traits={"confidence": 1, "age": 60}),
    ]
    ana, other = sorted(
        draw_group(Topic(text="Plan a pond."), 2, Random(1), given), key=lambda s: s.name != "Ana"
    )
    assert ana.profile == "9, loves frogs"
    assert other.name
    assert other.profile.startswith("60, ")
    assert "unsure of themselves" in other.profile
