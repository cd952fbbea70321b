"""A model server on loopback that answers at once, as vLLM or as a chat server, and fails when told to.

    with FakeServer("chat", fail=0.2) as server:  # in a thread
        simulate(server=server.url)

    python -m tests.fake_server --dialect vllm --fail 0.2  # prints its URL; GET /stats has its counts

Import `fake_server` into a test module for a fixture that starts any number of them.
"""

import argparse
import asyncio
import json
import math
import re
import threading
from collections import Counter, deque
from contextlib import ExitStack, suppress
from random import Random

import pytest

from tests.scripted import SMALL

END = 2  # its end-of-turn token
FAULTS = ("429", "500", "hang", "drop", "torn", "garbage", "empty", "abort", "illegal")
CHAT_FIELDS = {"model", "messages", "temperature", "top_p", "seed", "max_tokens", "max_completion_tokens"}
CHAT_FIELDS |= {"stop", "response_format", "logprobs", "top_logprobs"}
OPENERS = ["I think", "Maybe", "Honestly,", "But surely", "My guess is", "I read that", "It seems", "I doubt"]
NOUNS = ["budget", "schedule", "evidence", "survey", "garden", "library", "river", "bridge", "market"]
NOUNS += ["ladder", "harbour", "recipe", "engine", "sample", "battery", "forest", "contract", "estimate"]
VERBS = ["outweighs", "changes", "explains", "limits", "supports", "undermines", "follows", "delays"]


def chat_line(random):
    one, other, third, fourth = random.sample(NOUNS, 4)
    verb, then = random.sample(VERBS, 2)
    claim = f"{random.choice(OPENERS)} the {one} {verb} the {other}, since our {third} {then} any {fourth}"
    return claim + random.choice("..?")


class FakeServer:
    """`script` lists what befalls the next requests: a fault, "length", any HTTP status, or None for nothing.

    fail, faults  the share of the other requests that meet one of these faults
    cards         the entries of /v1/models, if not just `model`
    logits        by token id (vLLM) or option (chat); the rest are drawn at random
    say           gives the text for a request's body
    gather        holds back all replies until so many requests are in flight
    refuses       fields that get a 400;  ignores: fields that are silently dropped
    logprobs      whether the chat dialect gives them;  truncate: the most prompt tokens that it reads
    """

    def __init__(
        self,
        dialect="vllm",
        *,
        model=SMALL,
        port=0,
        context=8192,
        cards=None,
        key=None,
        fail=0.0,
        faults=FAULTS,
        script=(),
        retry_after="0",
        delay=0.0,
        gather=0,
        logits=None,
        say=None,
        refuses=(),
        ignores=(),
        logprobs=False,
        truncate=None,
        seed=0,
    ):
        vllm = {"owned_by": "vllm", "root": model, "max_model_len": context} if dialect == "vllm" else {}
        self.cards = [{"id": model, **vllm}] if cards is None else cards
        self.dialect, self.port, self.context, self.key = dialect, port, context, key
        self.fail, self.faults, self.script, self.retry_after = fail, faults, deque(script), retry_after
        self.delay, self.gather, self.refuses, self.ignores = delay, gather, refuses, ignores
        self.logits, self.logprobs, self.truncate = logits or {}, logprobs, truncate
        self.random = Random(seed)
        self.say = say or (lambda body: chat_line(self.random))
        self.requests = self.in_flight = self.peak = 0
        self.failed = Counter()
        self.bodies, self.headers = deque(maxlen=200), deque(maxlen=200)  # the latest
        self.pages = {}  # more replies to GET, by path
        self._blocks = set()
        self._thread = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        """After `stop`, it comes back on the same port."""
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self.run(ready.set)), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the fake server did not start"
        return self

    def stop(self, *_):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopped.set)
            self._thread.join()
            self._thread = None

    __enter__, __exit__ = start, stop

    async def run(self, ready):
        self._loop, self._stopped, self._gathered = (
            asyncio.get_running_loop(),
            asyncio.Event(),
            asyncio.Event(),
        )
        server = await asyncio.start_server(self._converse, "127.0.0.1", self.port, backlog=4096)
        self.port = server.sockets[0].getsockname()[1]
        ready()
        await self._stopped.wait()
        server.close()

    async def _converse(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                content = await reader.readexactly(int(headers.get("content-length", 0)))
                self.headers.append(headers)
                path = first.split()[1]
                if (
                    self.key
                    and path.startswith("/v1")
                    and headers.get("authorization") != f"Bearer {self.key}"
                ):
                    writer.write(_error(401, f"Incorrect API key: {headers.get('authorization')}"))
                elif not content:
                    writer.write(self._get(path))
                elif not await self._post(path, json.loads(content), reader, writer):
                    break
        writer.close()

    def _get(self, path):
        counts = {"requests": self.requests, "peak": self.peak, "failed": self.failed}
        pages = {"/v1/models": {"object": "list", "data": self.cards}, "/health": {}, "/stats": counts}
        pages |= self.pages
        return _http(200, pages[path]) if path in pages else _error(404, "Not Found")

    async def _post(self, path, body, reader, writer):
        """Answer, and say whether the connection stays open."""
        self.requests += 1
        self.bodies.append(body)
        fault = self.random.choice(self.faults) if self.random.random() < self.fail else None
        fault = self.script.popleft() if self.script else fault
        self.failed.update([fault] if fault else [])
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            if self.peak >= self.gather:
                self._gathered.set()
            await self._gathered.wait()
            if self.delay:
                await asyncio.sleep(self.delay)
            if fault == "hang":
                await reader.read()
        finally:
            self.in_flight -= 1
        if fault not in ("hang", "drop"):
            reply = self._reply(path, body, fault)
            writer.write(reply[:-20] if fault == "torn" else reply)
        return fault not in ("hang", "drop", "torn")

    def _reply(self, path, body, fault):
        if fault == "429":
            return _http(429, {"error": {"message": "Slow down"}}, f"Retry-After: {self.retry_after}\r\n")
        if fault and fault.isdigit():
            return _error(int(fault), f"Trouble with {self.headers[-1].get('authorization', 'a request')}")
        if fault == "garbage":
            return _http(
                200, self.random.choice([b"", b"<html>", b"[]", {}, {"choices": []}, {"choices": [1]}])
            )
        if body["model"] not in [card["id"] for card in self.cards] and self.cards:
            return _error(404, f"The model `{body['model']}` does not exist.")
        unknown = body.keys() - CHAT_FIELDS if self.dialect == "chat" else set()
        for name in unknown | body.keys() & set(self.refuses):
            hint = " Use 'max_completion_tokens' instead." if name == "max_tokens" else ""
            return _error(400, f"Unsupported parameter: '{name}'.{hint}")
        body = {name: value for name, value in body.items() if name not in self.ignores}
        if path == "/v1/chat/completions":
            choice, usage = self._chat(body, fault)
        elif path == "/v1/completions" and self.dialect == "vllm":
            if len(body["prompt"]) + body["max_tokens"] > self.context:
                return _error(400, f"This model's maximum context length is {self.context} tokens.")
            choice, usage = self._complete(body, fault)
        else:
            return _error(404, "Not Found")
        choice["finish_reason"] = fault if fault in ("abort", "length") else "stop"
        return _http(200, {"choices": [choice], "usage": usage})

    def _logit(self, option):
        return self.logits.get(option, self.random.gauss(0, 1.5))

    def _draw(self, logits, temperature):
        return max(logits, key=lambda o: logits[o] - temperature * math.log(self.random.expovariate(1)))

    def _complete(self, body, fault):
        usage = {"prompt_tokens": len(body["prompt"]), "prompt_tokens_details": self._cache(body)}
        if "logprobs" not in body:
            text = "" if fault == "empty" else f" {self.say(body)}"
            return {"text": text}, usage | {"completion_tokens": len(text.split())}
        if fault in ("illegal", "empty") or "logprob_token_ids" not in body:
            steps = [] if fault == "empty" else [(7, {7: -0.1})]
        else:
            steps = list(self._walk(body))
        logprobs = {
            "tokens": [f"token_id:{token}" for token, _ in steps],
            "top_logprobs": [{f"token_id:{t}": score for t, score in scores.items()} for _, scores in steps],
        }
        return {"text": "", "logprobs": logprobs}, usage | {"completion_tokens": len(steps)}

    def _walk(self, body):
        """Tokens with their scores: as in vLLM, taken after the grammar and before the allowed list."""
        grammar = body.get("structured_outputs", {}).get("grammar", "")
        rules = {
            name: [branch.replace("Token(", "").replace(")", "").split() for branch in branches.split("|")]
            for name, branches in re.findall(r"(\w+) ::= (.*)", grammar)
        }
        scored = body["logprob_token_ids"]
        allowed, paths = set(body.get("allowed_token_ids", scored)), [["root"]]
        for _ in range(body["max_tokens"]):
            while rules and paths[0] and paths[0][0] in rules:
                paths = rules[paths[0][0]]
            legal = [int(path[0]) if path else END for path in paths] if rules else {*scored, *allowed}
            logits = {token: self._logit(token) - 20 for token in legal}
            token = self._draw({t: logits[t] for t in legal if t in allowed}, body["temperature"])
            yield token, {t: logits.get(t, -9999.0) for t in [token, *scored]}
            if token == END:
                return
            paths = [path[1:] for path in paths if path[0] == str(token)]

    def _cache(self, body):
        """Prefix caching in blocks of 32 tokens."""
        if len(self._blocks) > 500_000:
            self._blocks.clear()
        prompt, block, cached = body["prompt"], body["model"], 0
        for end in range(32, len(prompt), 32):
            block = hash((block, *prompt[end - 32 : end]))
            cached = end if block in self._blocks else cached
            self._blocks.add(block)
        return {"cached_tokens": cached}

    def _chat(self, body, fault):
        prompt = "\n".join(message["content"] for message in body["messages"])
        choice = {}
        if asked := re.search(r"must be one of: (.*)\.\n.*$", prompt):
            logits = {option: self._logit(option) for option in asked[1].split(", ")}
            option = "perhaps" if fault == "illegal" else self._draw(logits, body.get("temperature", 1))
            text = json.dumps({"choice": option}) if "response_format" in body else option
            if self.logprobs and body.get("logprobs"):
                total = math.log(sum(map(math.exp, logits.values())))
                rivals = [{"token": other, "logprob": logit - total} for other, logit in logits.items()]
                tokens = [{"token": part, "top_logprobs": rivals} for part in text.rpartition(option) if part]
                choice["logprobs"] = {"content": tokens}
        else:
            text = self.say(body)
        choice["message"] = {"role": "assistant", "content": "" if fault == "empty" else text}
        read = min(len(prompt.split()) * 4 // 3, self.truncate or math.inf)
        return choice, {"prompt_tokens": read, "completion_tokens": len(text.split())}


def _http(status, body, headers=""):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"HTTP/1.1 {status} -\r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n"
    return f"{head}{headers}\r\n".encode() + content


def _error(status, message):
    return _http(status, {"error": {"message": message}})


@pytest.fixture
def fake_server():
    """Call it as you would `FakeServer`. What it starts is stopped after the test."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(FakeServer(*args, **options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    parser.add_argument("--dialect", choices=["vllm", "chat"])
    parser.add_argument("--faults", nargs="+", choices=FAULTS)
    parser.add_argument("--logprobs", action="store_true")
    for flag, kind in {"model": str, "port": int, "context": int, "fail": float, "delay": float}.items():
        parser.add_argument(f"--{flag}", type=kind)
    fake = FakeServer(**vars(parser.parse_args()))
    with suppress(KeyboardInterrupt):
        asyncio.run(fake.run(lambda: print(fake.url, flush=True)))
