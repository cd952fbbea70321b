import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from tests.web import samples
from tutorium import TutoriumError, write_rooms
from tutorium.datasets.reviews import review_file
from tutorium.web import server

NEXT = {"file": 0, "reviewer": "Ana", "mode": "uncertain"}


def ask(url, path, query=(), body=None, headers=()):
    connection = HTTPConnection(urlsplit(url).netloc)
    headers = {"Content-Type": "application/json"} | dict(headers)
    connection.request(
        "POST" if body else "GET", f"/api/{path}?{urlencode(query)}", body and json.dumps(body), headers
    )
    response = connection.getresponse()
    answer = response.status, json.load(response)
    connection.close()
    return answer


def decision(url, **label):
    item = ask(url, "review", NEXT)[1]["item"]
    label = {"stage": 2, "issue": None, "intervene": False} | label
    return NEXT | {name: item[name] for name in ("room", "at", "seen")} | {"label": label}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_write(serve, corpus, headers):
    url = serve(corpus)
    assert ask(url, "rooms", headers=headers)[0] == 403
    assert ask(url, "review", {"file": 0}, decision(url), headers)[0] == 403
    assert not review_file(corpus).exists()


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(serve, corpus, monkeypatch):
    address = urlsplit(serve(corpus))
    assert address.hostname == "127.0.0.1"
    with pytest.raises(TutoriumError, match="Choose another --port"):
        serve(corpus, port=address.port)
    monkeypatch.setattr("tutorium.web.viewer.USUAL_PORT", address.port)
    assert urlsplit(serve(corpus, port=None)).port != address.port


def test_the_first_page_does_not_wait_for_the_whole_file(serve, tmp_path, monkeypatch):
    write_rooms((samples.bridges(str(number)) for number in range(120)), tmp_path / "rooms.jsonl")
    url = serve(tmp_path / "rooms.jsonl")
    monkeypatch.setattr(server, "READ_SECONDS", -1)
    first = ask(url, "rooms")[1]
    assert first["reading"] and 0 < len(first["rows"]) < 120
    assert ask(url, "room", {"file": 0, "key": "119"})[1]["id"] == "119"
    last = ask(url, "rooms", {"page": 9})[1]
    assert (last["total"], last["page"], len(last["rows"])) == (120, 2, 20)


def test_a_blind_reviewer_is_sent_only_what_the_tutor_saw(serve, tmp_path):
    write_rooms([samples.uniforms()], tmp_path / "rooms.jsonl")
    url = serve(tmp_path / "rooms.jsonl")
    items = [ask(url, "review", NEXT | {"mode": "blind", "skipped": count})[1]["item"] for count in range(5)]
    assert sorted(item["at"] for item in items) == [0, 1, 2, 4, 5]
    for item in items:
        assert item["judgment"] is None and len(item["messages"]) == item["at"] + 1
    for secret in ("2.4", "G9", "sure of herself", "They cost", "Try one doubt"):
        assert secret not in json.dumps(items)


def test_illegal_and_outdated_decisions_are_refused(serve, corpus):
    url = serve(corpus)
    for body, cause in [
        (decision(url, issue="3.1"), "no issue 3.1 in stage 2"),
        (decision(url, intervene=True), "must name an issue"),
        (decision(url) | {"reviewer": " "}, "reviewer"),
        (decision(url) | {"seen": "other"}, "has changed"),
        (decision(url) | {"at": 99}, "has changed"),
    ]:
        status, answer = ask(url, "review", {"file": 0}, body)
        assert status == 400 and cause in answer["error"]
    assert not review_file(corpus).exists()


def test_a_room_made_again_is_reviewed_again(serve, tmp_path):
    room, path = samples.uniforms(), tmp_path / "rooms.jsonl"
    write_rooms([room], path)
    url = serve(path)
    ask(url, "review", {"file": 0}, decision(url))
    assert decision(url)["at"] == 2
    room.messages[0].text = "Good morning."
    write_rooms([room], path, overwrite=True)
    assert decision(url)["at"] == 1
    assert ask(url, "review", NEXT)[1]["done"] == 0


def test_review_files_among_the_room_files_are_passed_over(serve, corpus):
    review_file(corpus).write_text("{}\n")
    assert ask(serve([corpus, review_file(corpus)]), "setup")[1]["files"] == [str(corpus)]


def test_what_is_not_a_room_file_is_refused_at_the_start(serve, tmp_path):
    (tmp_path / "chat.csv").write_text("speaker,text")
    for rooms, remedy in [
        (tmp_path / "chat.csv", "tutorium import"),
        (tmp_path, "is a folder"),
        (tmp_path / "none.jsonl", "does not exist"),
        ([samples.bridges()], "write_rooms"),
        (samples.bridges(), "write_rooms"),
    ]:
        with pytest.raises(TutoriumError, match=remedy):
            serve(rooms)
