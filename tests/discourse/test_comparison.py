import pytest

from tests.discourse.lessons import room, say
from tutorium.discourse.comparison import ACT_LABELS, MOVE_LABELS, Tally, distributions
from tutorium.discourse.labels import with_labels


def tagged(name, values, model):
    return Tally.of(with_labels(room([say("tutor", "")] * len(values)), name, values, model))


def test_a_models_moves_are_set_beside_peoples():
    human = Tally.of(room([say("tutor", "", talk_move="1 - none")]))
    [found] = distributions(MOVE_LABELS, tagged("predicted_move", ["4 - restating", "1 - none"], "m"), human)
    assert found.shares == [{"1 - none": 50, "4 - restating": 50}, {"1 - none": 100, "4 - restating": 0}]
    assert found.distance == pytest.approx(0.5579, abs=1e-4)
    assert found.makers[0] == "model:m"


def test_only_one_models_clusters_are_compared():
    ours = tagged("act_cluster", ["c10", "c2"], "a")
    [same] = distributions(ACT_LABELS, ours, tagged("act_cluster", ["c2", "c10"], "a"))
    [other] = distributions(ACT_LABELS, ours, tagged("act_cluster", ["c2", "c10"], "b"))
    assert (same.distance, other.distance) == (0, None)
    assert list(same.shares[0]) == ["c2", "c10"]
