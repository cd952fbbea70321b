"""Scripted groups on which feedback has a known effect: they are stuck until a tutor asks for evidence.

Import `classroom` into a test module, and every embedded model is one of these. It gives them by name. The
model "calm" never sees an issue; any other speaks whenever the last message is stuck.
"""

import re

import pytest

from tests.scripted import ScriptedModel, chatter
from tutorium.models.loading import Models

HELPS = "evidence"


def prefer(chat):
    if "You are the tutor" not in chat.system:
        return {"continue": 20}
    if "Eureka" in re.findall(r"(?m)^\w+: .*", chat.user)[-1]:
        return {"resolution": 20, "none": 20}
    return {"exploration": 20, "shallow": 20, "speak": 20}


def say(chat, sampling):
    words = chatter(chat, sampling)
    if "You are the tutor" in chat.system:
        return f"Any {HELPS}? {words}" if sampling.seed % 2 else f"Hmm. {words}"
    helped = any(line.startswith("Tutor:") and HELPS in line for line in chat.user.splitlines())
    return f"Eureka. {words}" if helped else f"Stuck. {words}"


def said(room):
    return [(message.speaker, message.text) for message in room.messages]


def tutor_lines(room, since=0):
    return [message.text for message in room.messages[since:] if message.role == "tutor"]


@pytest.fixture
def classroom(monkeypatch):
    models = {}

    def embedded(self, source):
        calm = source.name == "calm"
        model = ScriptedModel((lambda chat: {"exploration": 20, "none": 20}) if calm else prefer, say)
        return models.setdefault(source.name, model)

    monkeypatch.setattr(Models, "_embedded", embedded)
    return models
