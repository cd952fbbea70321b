import math

from tests.web import samples
from tutorium.web.catalogue import Catalogue, certainty


def keys(catalogue):
    catalogue.read()
    return [entry.key for entry in catalogue]


def test_each_facet_offers_what_the_other_choices_leave(corpus):
    catalogue = Catalogue([corpus])
    catalogue.read()
    found, offered = catalogue.search("schools bo", {"ending": "closed", "trigger": "uncritical"})
    assert [entry.key for entry in found] == ["uniforms/silent"]
    assert offered["ending"] == {"closed": 1, "turn_limit": 1}
    assert offered["stage"] == {"1": 1, "2": 1, "4": 1}


def test_it_follows_a_file_that_is_resumed_rewritten_and_deleted(tmp_path):
    path = tmp_path / "rooms.jsonl"
    a, b, c = (samples.bridges(id).to_line() for id in "abc")
    path.write_bytes(a + b[:30])
    catalogue = Catalogue([path])
    assert keys(catalogue) == ["a"]
    path.write_bytes(a + c.rstrip())
    assert keys(catalogue) == ["a", "c"]
    path.write_bytes(b + a + a)
    assert keys(catalogue) == ["b", "a", "a~3"]
    assert catalogue.find(0, "a").load().id == "a"
    assert not catalogue.files[0].faults
    path.unlink()
    assert keys(catalogue) == []


def test_a_verdict_is_as_certain_as_its_weakest_step():
    judgment = samples.uniforms().messages[1].judgment
    assert certainty(judgment) == 0.6
    judgment.probabilities.intervene = 0.75  # yet it waited, under a high threshold
    assert certainty(judgment) == 0.25
    judgment.probabilities = None
    assert certainty(judgment) == math.inf
