import re

from playwright.sync_api import expect

from tests.web import samples
from tests.web.samples import MARKUP
from tutorium.datasets.rooms import write_rooms


def test_rooms_are_searched_and_filtered_and_a_reload_keeps_the_choice(page, serve, corpus):
    page.goto(serve(corpus))
    ids = page.locator(".rooms code")
    expect(ids).to_have_text(["uniforms", "uniforms/silent", "bridges"])
    expect(page.locator(".strip").first.locator("span")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("ARCH")
    expect(ids).to_have_text(["bridges"])
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("issue").select_option("2.4")
    page.get_by_label("ending").select_option("closed")
    expect(ids).to_have_text(["uniforms/silent"])
    page.reload()
    expect(page.locator(".status b")).to_have_text("1 of 3 rooms")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("header .facts")).to_contain_text("fork of uniforms after message 3")


def test_a_corpus_being_written_grows_on_the_page(page, serve, tmp_path):
    path = tmp_path / "growing.jsonl"
    line = samples.bridges().to_line()
    path.write_bytes(line[:40])
    page.goto(serve(path))
    expect(page.locator(".rooms")).to_contain_text("No rooms yet")
    with path.open("ab") as file:
        file.write(line[40:] + b"junk\n")
    expect(page.locator(".rooms code")).to_have_text(["bridges"])
    expect(page.locator(".warning")).to_contain_text("line 2 is not a room")


def test_a_room_shows_its_verdicts_and_each_message_has_a_link(page, serve, corpus):
    page.goto(serve(corpus) + "#/room?key=uniforms")
    expect(page.locator(".personas")).to_contain_text("Knows: They cost 90.")
    expect(page.locator(".said.tutor .text")).to_have_text(["What speaks against it, @Bo?"])
    expect(page.locator(".unheard")).to_have_text([re.compile("too soon.*Try one doubt")])
    expect(page.locator(".cue")).to_have_text(["planted: 2.4 groupthink"])
    page.keyboard.press("n")
    page.reload()
    expect(page.locator(".message.current")).to_contain_text("whatever you say")
    for text in (
        "Exploration70%",
        "2.4 groupthink95%",
        "speak85%",
        "Ann gives in.",
        "notices their own thinking",
    ):
        expect(page.locator(".inspector")).to_contain_text(text)
    for key, position in [("j", 4), ("n", 5), ("p", 3), ("End", 6), ("ArrowLeft", 5), ("Home", 1)]:
        page.keyboard.press(key)
        expect(page.locator(".position")).to_have_text(f"{position} / 6")
    page.locator(".cell").nth(1).click()
    expect(page).to_have_url(re.compile("message=2$"))


def test_replay_reveals_the_messages_one_by_one(page, serve, corpus):
    page.clock.install(time=0)
    page.goto(serve(corpus) + "#/room?key=uniforms")
    shown = page.locator(".message:visible")
    expect(shown).to_have_count(6)
    page.clock.pause_at(3600)
    page.keyboard.press(" ")
    expect(shown).to_have_count(1)
    page.clock.run_for(1500)
    expect(shown).to_have_count(2)
    page.keyboard.press(" ")
    page.clock.run_for(60_000)
    page.keyboard.press("j")
    expect(shown).to_have_count(3)
    page.keyboard.press("Escape")
    expect(shown).to_have_count(6)


def test_forks_and_other_tutors_are_set_side_by_side(page, serve, corpus, tmp_path):
    other = samples.uniforms()
    other.messages[1].judgment.issue = "2.2"
    write_rooms([other], tmp_path / "other.jsonl")
    page.goto(serve([corpus, tmp_path / "other.jsonl"]) + "#/room?key=uniforms")
    page.get_by_role("link", name="fork uniforms/silent").click()
    expect(page.locator(".parting + li > div")).to_contain_text(["Nothing does.", "Settled, then."])
    expect(page.locator(".changed")).to_have_count(0)
    page.go_back()
    page.get_by_role("link", name="same discussion").click()
    expect(page.locator(".status")).to_contain_text("stage differs on 0, the issue on 1")
    expect(page.locator(".changed")).to_have_text(["no issue", "2.2 shallow exploration"])
    page.go_back()
    page.get_by_role("link", name="judge model:big").click()
    expect(page.locator(".changed")).to_have_text(["Integration", "Exploration"])


def test_a_link_to_a_missing_room_says_so(page, serve, corpus):
    page.goto(serve(corpus) + "#/room?key=gone")
    expect(page.get_by_role("alert")).to_contain_text("There is no room gone")


def test_markup_stays_text_on_every_page(page, serve, tmp_path):
    write_rooms([samples.marked_up()], tmp_path / "rooms.jsonl")

    def check(selector):
        expect(page.locator(selector).first).to_have_text(MARKUP)
        assert page.evaluate("!window.injected && !document.querySelector('.injected')")

    page.goto(serve(tmp_path / "rooms.jsonl"))
    check(".topic")
    page.locator(".rooms a").click()
    check(".message .text")
    page.locator(".others a").click()
    check(".pairs .byline b")
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Your name").fill(MARKUP[:80])
    page.keyboard.press("Enter")
    check(".context h1")
