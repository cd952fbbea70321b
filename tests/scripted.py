"""A model for tests of logic: it answers as told, and remembers what it was asked."""

import asyncio
from random import Random

from tutorium.models.model import Text, pick

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = "river bridge cost school garden winter market signal ladder copper meadow ticket harbour".split()


def chatter(chat, sampling):
    return " ".join(Random(sampling.seed).sample(WORDS, 7)).capitalize() + "?"


class ScriptedModel:
    """`prefer(chat)` maps options to logits (others get 0); `say(chat, sampling)` gives a str or a Text."""

    name = "scripted"

    def __init__(self, prefer=lambda chat: {}, say=chatter, context=8192):
        self.prefer, self.say, self.context = prefer, say, context
        self.asked = []

    def count(self, text):
        return len(text.split())

    async def choose(self, chat, menu, sampling, stream):
        self.asked.append(chat)
        await asyncio.sleep(0)
        logits, random, choices = self.prefer(chat), Random(sampling.seed), []
        while menu:
            choices.append(pick(menu, {o: logits.get(o, 0.0) for o in menu}, sampling.temperature, random))
            menu = menu[choices[-1].option]
        return choices

    async def write(self, chat, sampling, stream):
        self.asked.append(chat)
        await asyncio.sleep(0)
        said = self.say(chat, sampling)
        return said if isinstance(said, Text) else Text(said, "end")

    def release(self, stream):
        pass

    async def close(self):
        pass
