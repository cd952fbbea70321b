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


def test_long_names_lie_level_and_only_labelled_rooms_count_as_fitted(tmp_path):
    labelled = lessons()
    page = tutorium.report([*labelled, room([say("student", "hello")])], tmp_path / "report.html")
    text = page.read_text(encoding="utf-8")
    assert '"orientation": "h"' in text
    assert f"fitted on {len(labelled)} rooms" in text
