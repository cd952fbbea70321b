from functools import cache

import pytest

from tests.fake_server import fake_server  # noqa: F401
from tests.scripted import SMALL
from tutorium.models.server import connection, replicas
from tutorium.models.tokens import ChatTokenizer

load_once = cache(ChatTokenizer)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(connection, "ChatTokenizer", load_once)
    monkeypatch.setattr(replicas, "FIRST_PAUSE", 0.001)
    monkeypatch.delenv("TUTORIUM_KEYS", raising=False)


@pytest.fixture
def tokenizer():
    return load_once(SMALL)
