"""Who is in a room: traits drawn from a seed, worded as a profile, with knowledge dealt from the topic."""

import re
from collections.abc import Sequence
from itertools import cycle
from random import Random
from typing import Any

from tutorium.room import Student, Topic

# Names are drawn apart from everything else, so neither a name nor its gender says anything about ability.
NAMES = [
    "Aaliyah", "Abdi", "Adaeze", "Ahmed", "Aiko", "Alba", "Amara", "Andrei", "Anika", "Arjun", "Astrid",
    "Ayla", "Ben", "Bilal", "Camila", "Carlos", "Chen", "Chloe", "Dara", "Darius", "Deepa", "Diego", "Ebony",
    "Elif", "Emeka", "Emma", "Farah", "Felix", "Freya", "Gabriel", "Grace", "Hana", "Hassan", "Hugo", "Imani",
    "Ines", "Isaac", "Ivana", "Jamal", "Jin", "Jonas", "Julia", "Kai", "Kavya", "Kenji", "Kofi", "Lars",
    "Layla", "Leo", "Lina", "Luca", "Maya", "Mateo", "Mei", "Milo", "Nadia", "Naomi", "Nikhil", "Noah",
    "Noor", "Olga", "Omar", "Oscar", "Paulo", "Priya", "Rafael", "Rosa", "Ruth", "Sam", "Sana", "Sipho",
    "Sofia", "Tariq", "Tess", "Theo", "Uma", "Victor", "Wei", "Yara", "Zoe",
]  # fmt: skip
SCHOOL_SUBJECTS = ["maths", "science", "history", "art", "music", "languages", "geography", "computing"]
SUBJECTS = ["biology", "law", "nursing", "history", "engineering", "economics", "design", "philosophy"]
LEVELS = ["beginner", "average", "advanced"]
MOODS = ["cheerful", "calm", "tired", "tense", "playful", "serious", "impatient", "friendly"]
STYLES = [
    "types in lowercase", "formal and careful", "blunt and brief", "chatty", "jokey", "asks many questions",
    "thinks aloud", "argues from examples", "dry and precise", "simple second-language English",
]  # fmt: skip
# Each runs from 1 to 5. A profile names the low or the high end, and is silent on the middle.
SCALES = {
    "motivation": ("wants it over with", "keen"),
    "focus": ("easily distracted", "stays on task"),
    "curiosity": ("takes things as given", "curious"),
    "confidence": ("unsure of themselves", "confident"),
    "agreeableness": ("digs in", "goes along with others"),
    "talkativeness": ("quiet", "talks a lot"),
}
UNDECIDED = "undecided"


def draw_group(topic: Topic, size: int, random: Random, personas: Sequence[Student] = ()) -> list[Student]:
    """`size` students for the topic. Whatever the user's personas leave open is drawn."""
    given = random.sample(personas, size) if personas else [Student(name="") for _ in range(size)]
    taken = {persona.name for persona in given}
    names = random.sample([name for name in NAMES if name not in taken], size)
    stances, age = _stances(topic, size, random), random.choice([12, 15, 17, 20, 20, 23, 35])
    group = []
    for persona, name, stance in zip(given, names, stances, strict=True):
        # A profile in the user's words stands alone: drawn traits might contradict it.
        traits = ({} if persona.profile else _traits(age, random)) | ({"stance": stance} if stance else {})
        traits |= persona.traits
        student = persona.model_copy(deep=True)
        student.name, student.traits = persona.name or name, traits
        student.profile = _profile(persona.profile, traits)
        group.append(student)
    _deal(topic, group, random)
    return group


def _traits(group_age: int, random: Random) -> dict[str, Any]:
    spread = 1 if group_age < 20 else group_age - 18
    return {
        "age": group_age + random.randint(-spread // 2, spread),
        "subject": random.choice(SCHOOL_SUBJECTS if group_age < 20 else SUBJECTS),
        "level": random.choice(LEVELS),
        **{scale: random.choices(range(1, 6), [1, 2, 3, 2, 1])[0] for scale in SCALES},
        "mood": random.choice(MOODS),
        "style": random.choice(STYLES),
    }


def _profile(own_words: str | None, traits: dict[str, Any]) -> str:
    """In the form of the starter corpus: "19, advanced in law, keen, blunt and brief; against"."""
    study = " in ".join(str(traits[name]) for name in ("level", "subject") if name in traits)
    ends = [words[traits[scale] > 3] for scale, words in SCALES.items() if traits.get(scale, 3) != 3]
    parts = [own_words, traits.get("age"), study, *ends, traits.get("mood"), traits.get("style")]
    profile = ", ".join(str(part) for part in parts if part)
    return f"{profile}; {traits['stance']}" if "stance" in traits else profile


def _stances(topic: Topic, size: int, random: Random) -> list[str | None]:
    """In a debate, each side has someone on it."""
    is_debate = topic.kind == "debate" or (not topic.kind and re.match(r"(?i)should\b", topic.text))
    sides: list[str | None] = [*topic.claims] if len(topic.claims) > 1 else ["for", "against"]
    if not (is_debate or topic.claims):
        return [None] * size
    stances = [*sides, *random.choices([*sides, UNDECIDED], k=size)][:size]
    return random.sample(stances, size)


def _deal(topic: Topic, group: Sequence[Student], random: Random) -> None:
    """Each claim goes to one student who takes its side, and each fact to one student."""
    for stance, claims in [*topic.claims.items(), (None, topic.facts)]:
        holders = [student for student in group if stance in (None, student.traits.get("stance"))]
        for student, claim in zip(cycle(holders), random.sample(claims, len(claims))):
            student.knowledge.append(claim if claim.endswith((".", "!", "?")) else f"{claim}.")
