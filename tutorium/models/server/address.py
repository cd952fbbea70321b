"""A server's URL, and the key that was set for it."""

import os
import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from tutorium.errors import TutoriumError

HOST, PORT = "127.0.0.1", 8000  # where `serve` listens unless told otherwise
KEYS = "TUTORIUM_KEYS"  # URL=KEY pairs, separated by spaces
OPENAI = ("https", "api.openai.com", 443)


def api_root(url: str) -> str:
    """The URL that `/models` and `/completions` hang from, whether or not it was typed with `/v1`."""
    if re.search("[@?#]", url):
        raise TutoriumError(f"A server's URL can't hold a password or a query. Put its key in {KEYS}.")
    root = (url if "://" in url else f"http://{url}").strip().rstrip("/")
    if _origin(root) is None:
        raise TutoriumError(f"'{url}' is not a server's URL. Write it like http://127.0.0.1:8000.")
    root = re.sub(r"(/chat)?/completions$", "", root)
    return root if re.search(r"/v\d", urlsplit(root).path) else f"{root}/v1"


def key_for(url: str) -> str | None:
    """The key that was set for exactly this scheme, host and port."""
    keys = {OPENAI: os.environ.get("OPENAI_API_KEY", "").strip()}
    for number, pair in enumerate(os.environ.get(KEYS, "").split(), 1):
        server, _, key = pair.partition("=")
        if not key or (origin := _origin(server)) is None:
            raise TutoriumError(f"Entry {number} of {KEYS} is not like http://gpu1:8000=KEY. Correct it.")
        keys[origin] = key
    key = keys.get(_origin(url) or ("", "", 0), "")
    if not re.fullmatch("[!-~]*", key):  # the HTTP library's own complaint would quote it
        raise TutoriumError(f"The key for {url} holds a character that no key has. Copy it again.")
    return key or None


def key_remedy(url: str) -> str:
    parts = urlsplit(url)
    if _origin(url) == OPENAI:
        return "Set OPENAI_API_KEY."
    return f"Set {KEYS}='{parts.scheme}://{parts.netloc}=KEY'."


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    valid = parts.scheme in ("http", "https") and not re.search(r"\s", url)
    return (parts.scheme, parts.hostname, port) if valid and parts.hostname else None
