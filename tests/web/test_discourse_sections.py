import tutorium
from tests.discourse.lessons import lessons, room, say
from tutorium.web.report.discourse_sections import discourse


def test_the_report_sets_moves_beside_a_human_corpus_and_draws_a_strategy(tmp_path):
    page = tutorium.report(lessons(), tmp_path / "report.html", human=lessons()).read_text(encoding="utf-8")
    assert "Jensen–Shannon distance 0.00" in page
    assert "States of human rooms" in page and 'id="dialogue-acts"' not in page


def test_sections_appear_only_for_labels_that_the_rooms_have(starter):
    assert list(discourse(starter, None)) == ["Tutoring strategy"]
    assert discourse([room([say("student", "hello")])], None) == {}
