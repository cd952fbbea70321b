"""Requests to the replicas of a server: which one is asked, how often, and when the run must stop."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from tutorium.errors import TutoriumError
from tutorium.models.model import GenerationError, Stream
from tutorium.models.server.address import key_remedy
from tutorium.models.server.endpoint import (
    BadReply,
    Busy,
    Endpoint,
    Fault,
    Json,
    Refusal,
    Silent,
    Unreachable,
)

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 4.0  # seconds between attempts, doubling
LONGEST_WAIT = 120.0  # however long Retry-After says
LONGEST_REST = 60.0  # for which a failing replica gets no new streams
PATIENCE = 15.0  # seconds for which all replicas may be out of reach, as in a restart
HOPELESS = 8  # requests given up in a row, after which the server is at fault and not the requests


@dataclass(eq=False)
class Replica:
    endpoint: Endpoint
    streams: int = 0
    failures: int = 0  # since its last good reply
    rests_until: float = 0.0
    lost_at: float | None = None  # since when no connection could be made


class Replicas:
    def __init__(self, endpoints: Sequence[Endpoint], timeout: float, retries: int) -> None:
        self.replicas = [Replica(endpoint) for endpoint in endpoints]
        self.timeout, self.retries = timeout, retries
        self._homes: dict[Stream, Replica] = {}
        self._given_up = 0

    async def ask(
        self,
        path: str,
        body: Callable[[int], Json],
        read: Callable[[Json], T],
        stream: Stream,
        adapt: Callable[[Json, Refusal], bool] = lambda sent, refusal: False,
    ) -> T:
        """What `read` makes of the first reply to `body(attempt)` that it doesn't raise BadReply for.

        `adapt` learns from a refusal, and says whether the next body will differ.
        """
        attempt = 0
        while True:
            replica, sent = self._home(stream), body(attempt)
            try:
                result = _interpret(await replica.endpoint.send(path, sent, self.timeout), read, stream)
            except Refusal as refusal:
                if not adapt(sent, refusal):
                    stop_if_final(replica.endpoint, refusal)
                    self._give_up(replica, f"refused a request ({refusal})")
            except Unreachable as fault:
                await self._await_return(replica, stream, fault)
            except Fault as fault:
                replica.lost_at = None
                # One stray error is not worth the cache that a move would lose.
                if attempt or isinstance(fault, Silent):
                    self._leave(replica, stream)
                if attempt >= self.retries:
                    self._give_up(replica, f"gave no usable reply in {attempt + 1} tries ({fault})")
                await asyncio.sleep(pause(fault, attempt))
                attempt += 1
            else:
                replica.failures, replica.rests_until, replica.lost_at, self._given_up = 0, 0.0, None, 0
                return result

    def release(self, stream: Stream) -> None:
        if replica := self._homes.pop(stream, None):
            replica.streams -= 1

    async def close(self) -> None:
        for replica in self.replicas:
            await replica.endpoint.close()

    def _home(self, stream: Stream) -> Replica:
        if stream not in self._homes:
            now = time.monotonic()
            home = min(self.replicas, key=lambda replica: (max(replica.rests_until, now), replica.streams))
            home.streams += 1
            self._homes[stream] = home
        return self._homes[stream]

    def _leave(self, replica: Replica, stream: Stream) -> None:
        replica.failures += 1
        replica.rests_until = time.monotonic() + min(replica.failures, LONGEST_REST)
        self.release(stream)

    async def _await_return(self, replica: Replica, stream: Stream, fault: Unreachable) -> None:
        """A request that never arrived uses up no attempt: it goes elsewhere, or waits for a restart."""
        now = time.monotonic()
        replica.lost_at = replica.lost_at or now
        self._leave(replica, stream)
        replica.rests_until = now + LONGEST_REST  # longer than any that can be reached, so those come first
        lost = [other.lost_at for other in self.replicas if other.lost_at]
        if len(lost) < len(self.replicas):
            return
        if now - max(lost) > PATIENCE:
            raise TutoriumError(
                f"The server at {replica.endpoint.url} has gone ({fault}). Start it again, then run the same "
                "command to resume."
            )
        await asyncio.sleep(random.uniform(0.2, 0.6))

    def _give_up(self, replica: Replica, what: str) -> NoReturn:
        self._given_up += 1
        message = f"The server at {replica.endpoint.url} {what}"
        if self._given_up >= HOPELESS:
            raise TutoriumError(
                f"{message}, and {HOPELESS} requests in a row have failed. See its log, then run the same "
                "command to resume."
            ) from None
        raise GenerationError(f"{message}.") from None


def pause(fault: Fault, attempt: int) -> float:
    """Seconds until the next attempt, scattered so that many rooms don't all return at once."""
    if isinstance(fault, BadReply):
        return FIRST_PAUSE
    backoff = min(FIRST_PAUSE * 2 ** min(attempt, 16), LONGEST_PAUSE) * random.uniform(0.5, 1)
    return backoff + (min(fault.wait, LONGEST_WAIT) if isinstance(fault, Busy) else 0)


def stop_if_final(endpoint: Endpoint, refusal: Refusal) -> None:
    """Raise if every other request would be refused too."""
    server = f"The server at {endpoint.url}"
    if refusal.status in (401, 403):  # its own words are left out, since they may quote part of the key
        cause = "refused the key" if endpoint.has_key else "needs a key"
        raise TutoriumError(f"{server} {cause} (HTTP {refusal.status}). {key_remedy(endpoint.url)}") from None
    if refusal.status == 402:
        raise TutoriumError(f"{server} wants payment ({refusal}). Check your account's credit.") from None
    if refusal.status in (404, 405) or refusal.status < 400:
        raise TutoriumError(f"{server} can't serve this ({refusal}). Check --server and --model.") from None


def _interpret(reply: Json, read: Callable[[Json], T], stream: Stream) -> T:
    try:
        usage = reply.get("usage") or {}
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        stream.usage.read += (usage.get("prompt_tokens") or 0) - cached
        stream.usage.cached += cached
        stream.usage.written += usage.get("completion_tokens") or 0
        return read(reply)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise BadReply(f"the reply is malformed: {error!r}") from None
