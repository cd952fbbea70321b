"""Small rooms whose labels follow from their words."""

from random import Random

from tutorium.room import Message, Room, Topic

SAYINGS = [
    ("tutor", "why does that work", "9 - press for reasoning"),
    ("tutor", "what is the answer", "8 - press for accuracy"),
    ("tutor", "open your books", "1 - none"),
    ("student", "it is four", "4 - making a claim"),
    ("student", "because they match", "5 - providing evidence"),
]


def say(role, text, speaker=None, **labels):
    return Message(speaker=speaker or role, role=role, text=text, labels=labels)


def room(messages, id="r"):
    return Room(id=id, topic=Topic(text="Sums"), students=[], messages=messages)


def lessons(count=8, length=24, seed=0):
    random = Random(seed)
    return [
        room(
            [say(role, text, talk_move=move) for role, text, move in random.choices(SAYINGS, k=length)],
            f"l{at}",
        )
        for at in range(count)
    ]
