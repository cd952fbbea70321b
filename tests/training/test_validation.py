from tutorium.codebook import default_codebook
from tutorium.room import Judgment, Message, Probabilities, Room, Topic
from tutorium.training.validation import fit_threshold


def room(needs):
    messages = [Message(speaker="Ana", role="student", text=str(at)) for at in range(len(needs))]
    for message, need in zip(messages, needs, strict=True):
        shares = Probabilities(issue={"none": 0.1, "2.4": 0.9}, intervene=need)
        message.judgment = Judgment(stage=2, issue="2.4", intervene=need == 1, probabilities=shares)
    return Room(id="a", topic=Topic(text="Tea?"), students=[], messages=messages)


def test_the_threshold_starts_about_as_many_interventions_as_the_reference():
    """Under 0.3 it finds all of the one long need, which is the best F1, but interrupts once besides."""
    reference = room([1] * 48 + [0] * 48)
    predicted = room([0.7] * 46 + [0.3] * 2 + [0] * 47 + [0.3])
    assert 0.3 <= fit_threshold([reference], [predicted], default_codebook()).threshold < 0.7
