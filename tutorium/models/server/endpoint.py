"""One request to one server, and the ways in which it can fail."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic_core import from_json, to_json

from tutorium.models.server.address import is_loopback, key_for

CONNECT_TIMEOUT = 5.0
Json = dict[str, Any]


class Fault(Exception):
    """An attempt that failed where another may not."""


class Unreachable(Fault):
    """No connection was made."""


class Silent(Fault):
    """No answer came in time."""


class Busy(Fault):
    def __init__(self, message: str, wait: float) -> None:
        super().__init__(message)
        self.wait = wait


class BadReply(Fault):
    """An answer came, but not what was asked for."""


class Refusal(Exception):
    """The server will not take this request, however often it is sent."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The stock client adds OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS, whichever server it talks to."""
        return {"Content-Type": "application/json", "User-Agent": "tutorium"}


class Endpoint:
    def __init__(self, url: str) -> None:
        self.url = url
        self._key = key_for(url)
        self._options: openai.RequestOptions = {
            "headers": {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}
        }
        self._client = _Client(
            base_url=url,
            api_key="unused",  # or the client would take one from the environment
            admin_api_key="unused",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            http_client=httpx2.AsyncClient(
                # Idle connections go before the 5 s after which vLLM would close them under a request.
                limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),
                trust_env=not is_loopback(urlsplit(url).hostname or ""),
            ),
        )

    @property
    def has_key(self) -> bool:
        return self._key is not None

    async def send(self, path: str, body: Json | None, timeout: float) -> Json:
        """POST the body, or GET without one. The client's typed methods would inspect every token id."""
        try:
            async with asyncio.timeout(timeout):
                if body is None:
                    raw = await self._client.get(path, cast_to=bytes, options=self._options)
                else:
                    content = to_json(body)
                    raw = await self._client.post(path, cast_to=bytes, content=content, options=self._options)
        except TimeoutError:
            raise Silent(f"no answer in {timeout:g} s") from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise Unreachable(str(cause) or "no connection") from None
            raise Fault("the connection was dropped") from None
        except openai.APIStatusError as error:
            raise self._failure(error) from None
        with suppress(ValueError):
            if isinstance(reply := from_json(raw), dict):
                return reply
        raise BadReply("the reply is not a JSON object")

    async def close(self) -> None:
        await self._client.close()

    def _failure(self, error: openai.APIStatusError) -> Exception:
        status, body = error.status_code, error.body
        said = str(body.get("message", body) if isinstance(body, dict) else body or "")
        said = " ".join((said.replace(self._key, "[key]") if self._key else said).split())[:300]
        wait = _seconds(error.response.headers.get("retry-after", ""))
        if error.code == "insufficient_quota":
            return Refusal(402, said)
        if status == 429 or (status == 503 and wait is not None):
            return Busy(f"HTTP {status}: {said}", 1.0 if wait is None else wait)
        if status >= 500 or status in (408, 409):
            return Fault(f"HTTP {status}: {said}")
        return Refusal(status, said)


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
