"""Small one-to-one dialogues for the tests of reply ranking."""

from tutorium.room import Room

HINT = "Not quite. Can you look again at how you added the tens?"
TELLING = "The correct answer is 42. Well done anyway."


def dialogue(number=0, replies=(), last="student", answer=None):
    messages = [
        {"speaker": "Tutor", "role": "tutor", "text": f"What is {number + 17} plus 25?"},
        {"speaker": "Ana", "role": "student", "text": f"I got {number + 32} for that"},
    ]
    if last == "tutor":
        messages.append({"speaker": "Tutor", "role": "tutor", "text": "Look at the ones first."})
    messages[-1]["replies"] = list(replies)
    topic = {"text": "", "answer": answer}
    return Room(id=f"d{number}", topic=topic, students=[{"name": "Ana"}], messages=messages)


def rated(count=10, good="Yes", bad="No"):
    """Hints are rated well and tellings badly, whoever wrote them."""

    def replies(number):
        texts = [
            (HINT, good),
            (TELLING, bad),
            ("Good job, keep going with the next one now, as you were before.", bad),
        ]
        return [
            {"by": "abc"[(number + place) % 3], "text": text, "ratings": {"Guides": rating}}
            for place, (text, rating) in enumerate(texts)
        ]

    return [dialogue(number, replies(number)) for number in range(count)]


class Longest:
    name = "longest"

    def score(self, moment, texts):
        return [len(text) for text in texts]
