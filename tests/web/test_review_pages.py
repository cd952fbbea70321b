from playwright.sync_api import expect

from tests.web import samples
from tutorium import agreement, read_rooms, write_rooms
from tutorium.datasets.reviews import read_decisions, review_file


def start(page, url, name, mode):
    page.goto(url + "#/review")
    page.get_by_label("Your name").fill(name)
    page.get_by_label(mode).check()
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".progress")).to_contain_text(name)


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".progress .status")).to_contain_text(f"{then} of")


def test_a_reviewer_accepts_corrects_undoes_and_resumes_from_the_keyboard(page, serve, tmp_path):
    corpus = tmp_path / "rooms.jsonl"
    write_rooms([samples.uniforms()], corpus)
    start(page, serve(corpus), "Ana", "Least certain first")
    last = page.locator(".transcript li").last
    expect(last).to_contain_text("Uniforms are cheaper.")
    press(page, "Enter", then=1)
    press(page, "z", then=0)
    press(page, "w", "s", "Enter", then=0)
    expect(page.locator(".buttons .primary")).to_have_text("Choose a trigger")
    press(page, "d", "f", *"Why so?", "Enter", then=1)

    page.reload()
    expect(last).to_contain_text("whatever you say")
    page.keyboard.press("x")
    expect(last).to_contain_text("Nothing does.")
    page.keyboard.press("c")
    expect(page.get_by_role("dialog")).to_contain_text("ask for the strongest objection")
    press(page, "Escape", "Enter", then=2)

    result = agreement(corpus, out=tmp_path / "corrected.jsonl")
    assert result.outcomes == {"confirmed": 1, "corrected": 1, "labelled": 0, "disputed": 0}
    new = next(read_rooms(tmp_path / "corrected.jsonl")).messages[1].judgment
    assert (new.issue, new.trigger, new.feedback, new.by) == ("2.2", "shallow", "Why so?", "person:Ana")


def test_blind_labelling_starts_from_nothing_and_can_finish(page, serve, tmp_path):
    corpus = tmp_path / "rooms.jsonl"
    write_rooms([samples.bridges()], corpus)
    start(page, serve(corpus), "Ana", "Blind")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    press(page, "Enter", then=0)
    page.get_by_role("button", name="Resolution").click()
    press(page, "Enter", then=1)
    expect(page.get_by_role("heading", name="Done")).to_be_visible()
    [decision] = read_decisions([review_file(corpus)])
    assert (decision.mode, decision.label.stage) == ("blind", 4)


def test_two_reviewers_at_two_viewers_lose_nothing(new_page, serve, corpus):
    pages = {"Ana": new_page(), "Ben": new_page()}
    for name, page in pages.items():
        start(page, serve(corpus), name, "Random sample")
    for done in range(1, 4):
        for page in pages.values():
            page.keyboard.press("Enter")
        for page in pages.values():
            press(page, then=done)
    result = agreement(corpus)
    assert (result.reviewers, result.reviewed) == ({"Ana": 3, "Ben": 3}, 3)


def test_a_decision_that_was_not_saved_stays_on_the_page(page, serve, corpus, tmp_path):
    start(page, serve(corpus, reviews=tmp_path / "reviews.jsonl"), "Ana", "Least certain first")
    (tmp_path / "reviews.jsonl").mkdir()
    press(page, "w", "Enter", then=0)
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    (tmp_path / "reviews.jsonl").rmdir()
    press(page, "Enter", then=1)
    assert read_decisions([tmp_path / "reviews.jsonl"])[0].label.issue == "2.2"
