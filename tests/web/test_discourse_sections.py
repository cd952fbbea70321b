import tutorium
from tests.discourse.lessons import lessons, room, say


def test_the_report_sets_moves_beside_a_human_corpus_and_draws_a_strategy(tmp_path):
    page = tutorium.report(lessons(), tmp_path / "report.html", human=lessons()).read_text(encoding="utf-8")
    assert "Jensen–Shannon distance 0.00" in page
    assert "States of human rooms" in page and 'id="dialogue-acts"' not in page


def test_sections_appear_only_for_labels_that_the_rooms_have(starter, tmp_path):
    def sections(rooms):
        page = tutorium.report(iter(rooms), tmp_path / "report.html", overwrite=True).read_text(
            encoding="utf-8"
        )
        return [
            name for name in ("talk-moves", "dialogue-acts", "tutoring-strategy") if f'id="{name}"' in page
        ]

    assert sections(starter) == ["tutoring-strategy"]
    assert sections([room([say("student", "hello")])]) == []
