import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.fake_server import FAULTS
from tests.models.server.asking import ACT, CHAT, GREEDY, choose, using, write
from tutorium.errors import TutoriumError
from tutorium.models.model import Chat, GenerationError, Stream
from tutorium.models.server import replicas
from tutorium.models.server.connection import RETRIES


@pytest.mark.parametrize("dialect", ["vllm", "chat"])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_outlived(fake_server, dialect, fault):
    server = fake_server(dialect, script=[fault])
    assert choose(server, ACT, timeout=0.5 if fault == "hang" else 30)[0].option in ACT
    if fault not in ("hang", "illegal"):
        server.script.append(fault)
        assert write(server).text and server.failed[fault] == 2


def test_a_thousand_rooms_finish_with_a_fifth_of_requests_failing(fake_server):
    servers = [fake_server(fail=0.2, seed=seed) for seed in range(2)]
    chat = Chat("Tutor.", "Ann: Hello.", "Verdict:")

    async def rooms(model):
        places = asyncio.Semaphore(128)

        async def room():
            async with places:
                stream = Stream()
                [choice] = await model.choose(chat, ACT, GREEDY, stream)
                text = await model.write(chat, GREEDY, stream)
                model.release(stream)
                return choice.option in ACT and text.stopped == "end" and bool(text.text)

        return await asyncio.gather(*(room() for _ in range(1000)))

    assert using(servers, rooms, timeout=2, retries=RETRIES) == [True] * 1000
    assert sum(server.failed.total() for server in servers) > 400


def test_hundreds_of_requests_are_in_flight_at_once(fake_server):
    server = fake_server("chat", gather=300)
    using(server, lambda model: asyncio.gather(*(model.write(CHAT, GREEDY, Stream()) for _ in range(300))))
    assert server.peak == server.requests == 300


@pytest.mark.parametrize("form", ["seconds", "date", "absurd"])
def test_retry_after_is_obeyed(fake_server, monkeypatch, form):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=90), usegmt=True)
    header, least, most = {"seconds": ("7", 7, 8), "date": (date, 30, 91), "absurd": ("1e9", 120, 121)}[form]
    pauses, pause = [], replicas.pause
    monkeypatch.setattr(replicas, "pause", lambda *args: pauses.append(pause(*args)) or 0)
    write(fake_server("chat", script=["429"], retry_after=header))
    assert least <= pauses[0] <= most


def test_streams_are_spread_stay_put_and_free_their_place(fake_server):
    one, other = fake_server("chat"), fake_server("chat")

    async def job(model):
        streams = [Stream() for _ in range(4)]
        for stream in streams + streams[:1] * 3:
            await model.write(CHAT, GREEDY, stream)
        assert (one.requests, other.requests) == (5, 2)
        model.release(streams[1])
        other.script.append("500")  # one stray error doesn't cost a stream its cache
        await model.write(CHAT, GREEDY, Stream())
        assert (one.requests, other.requests) == (5, 4)

    using([one, other], job)


@pytest.mark.parametrize("fate", ["dies", "errs"])
def test_a_stream_moves_when_its_replica_fails(fake_server, fate):
    one, other = fake_server("chat", faults=["500"]), fake_server("chat")

    async def job(model):
        stream = Stream()
        await model.write(CHAT, GREEDY, stream)
        one.fail = 1
        if fate == "dies":
            one.stop()
        for _ in range(3):
            await model.write(CHAT, GREEDY, stream)

    using([one, other], job)
    assert other.requests == 3 and one.requests == (1 if fate == "dies" else 3)


def test_a_restart_is_waited_for_but_not_for_ever(fake_server, monkeypatch):
    server = fake_server("chat")

    async def job(model):
        server.stop()
        asyncio.get_running_loop().call_later(0.3, server.start)
        assert (await model.write(CHAT, GREEDY, Stream())).text
        server.stop()
        monkeypatch.setattr(replicas, "PATIENCE", 0.1)
        with pytest.raises(TutoriumError, match=r"has gone.*resume"):
            await model.write(CHAT, GREEDY, Stream())

    using(server, job, retries=1)


def test_a_server_that_fails_everything_stops_the_run_and_one_bad_request_does_not(fake_server):
    server = fake_server("chat", faults=["500"])

    async def fail(model, times):
        server.fail = 1
        for _ in range(times):
            with pytest.raises(GenerationError, match=r"2 tries.*HTTP 500"):
                await model.write(CHAT, GREEDY, Stream())

    async def job(model):
        await fail(model, replicas.HOPELESS - 1)
        server.fail = 0
        await model.write(CHAT, GREEDY, Stream())
        await fail(model, replicas.HOPELESS - 1)
        with pytest.raises(TutoriumError, match="in a row"):
            await model.write(CHAT, GREEDY, Stream())

    using(server, job, retries=1)


@pytest.mark.parametrize(
    ("status", "remedy"), [("401", "TUTORIUM_KEYS"), ("404", "--model"), ("402", "credit")]
)
def test_a_refusal_that_all_would_meet_is_not_retried(fake_server, status, remedy):
    server = fake_server(script=[status])
    with pytest.raises(TutoriumError, match=remedy):
        write(server)
    assert server.requests == 1
