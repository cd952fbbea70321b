"""Rooms with everything that the pages can show."""

from tutorium.room import Parent, Room

# If this ever becomes markup, it leaves an element of this class behind, or sets a variable.
MARKUP = (
    '</script></title><!--<script><img class="injected" src=x onerror="injected=1"><a href="#a">&amp;</a>'
)


def said(speaker, text, stage, issue=None, sure=0.9, **judgment):
    speaks = "trigger" in judgment
    probabilities = {
        "stage": {str(stage): sure, str(stage % 5 + 1): 1 - sure},
        "issue": {issue or "none": 0.95},
        "intervene": 0.85 if speaks else 0.02,
    }
    judgment |= {"stage": stage, "issue": issue, "intervene": speaks, "probabilities": probabilities}
    return {"speaker": speaker, "role": "student", "text": text, "codes": ["I2", "G9"], "judgment": judgment}


def uniforms():
    feedback = "What speaks against it, @Bo?"
    return Room(
        id="uniforms",
        topic={"text": "Should schools have uniforms?"},
        students=[
            {"name": "Ann", "profile": "sure of herself", "knowledge": ["They cost 90."]},
            {"name": "Bo"},
        ],
        messages=[
            said("Ann", "Hello, shall we start?", 1),
            said("Bo", "Uniforms are cheaper.", 2, sure=0.6),
            said(
                "Ann",
                "Fine, whatever you say.",
                2,
                "2.4",
                0.7,
                trigger="uncritical",
                why="Ann gives in.",
                feedback=feedback,
            )
            | {"cue": "2.4"},
            {"speaker": "Tutor", "role": "tutor", "text": feedback},
            said(
                "Bo",
                "Nothing does.",
                2,
                "2.4",
                0.8,
                trigger="uncritical",
                feedback="Try one doubt.",
                withheld="too_soon",
            ),
            said(
                "Ann",
                "Cost pulls both ways.",
                3,
                alternatives=[{"kind": "judge", "by": "model:big", "stage": 2, "intervene": False}],
            ),
        ],
        origin={
            "source": "simulated",
            "labels": "model-labelled",
            "ended": "turn_limit",
            "models": {"tutor": "small"},
        },
    )


def fork():
    room = uniforms()
    room.id, room.origin.parent, room.origin.ended = "uniforms/silent", Parent(id="uniforms", at=3), "closed"
    room.messages[3:] = Room(
        id="", topic=room.topic, students=[], messages=[said("Bo", "Settled, then.", 4)]
    ).messages
    return room


def bridges(id="bridges"):
    return Room(
        id=id,
        topic={"text": "Which bridge should the town build?"},
        students=[{"name": "Cy"}],
        messages=[{"speaker": "Cy", "role": "student", "text": "An arch, of course."}],
        origin={"source": "imported"},
    )


def marked_up():
    """Markup in every text that a page might show."""
    text = MARKUP
    other = {"kind": "judge", "by": text, "stage": 2, "issue": text, "why": text, "feedback": text}
    message = said(
        text,
        text,
        2,
        text,
        trigger=text,
        why=text,
        feedback=text,
        withheld=text,
        by=text,
        reasons={text: text},
        alternatives=[other],
    )
    message |= {
        "codes": [text],
        "cue": text,
        "labels": {text: text},
        "columns": {text: text},
        "rejected": [text],
        "time": text,
    }
    return Room(
        id=text,
        topic={"text": text, "answer": text},
        students=[{"name": text, "profile": text, "knowledge": [text]}],
        messages=[message, {"speaker": text, "role": "tutor", "text": text + "!"}],
        origin={"source": text, "labels": text, "ended": text, "credit": text, "models": {text: text}},
    )
