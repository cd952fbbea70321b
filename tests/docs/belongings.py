"""The files that a page takes its reader to have already."""

import shutil
from pathlib import Path

import tutorium
from tests.datasets.importers.test_corpora import HEADER, group
from tests.discourse.lessons import SAYINGS, lessons
from tutorium.datasets.reviews import Decision, Label, append_decision, prefix_hashes
from tutorium.models.folder import default_models


def rooms(path):
    tutorium.write_rooms(tutorium.read_rooms("starter:test"), path)


def reviews(path):
    room = next(tutorium.read_rooms("starter:test"))
    seen, label = prefix_hashes(room)[0], Label(stage=5, issue=None, intervene=False)
    append_decision(path, Decision(reviewer="R1", room=room.id, at=0, seen=seen, mode="random", label=label))


def tutor(path):
    shutil.copytree(default_models()["tutor"], path)


def tiny_tutor(path):
    """In place of the shipped adapter where it is trained on, as that fits no tiny base."""
    tutorium.train(next(tutorium.read_rooms("starter:train")), path, method="sft", validation=0)


def run(path):
    Path(path).mkdir(parents=True)
    scores = tutorium.score("starter:test", "starter:test", bertscore=False)
    Path(path, "test.scores.json").write_text(scores.model_dump_json())


def acts(path):
    made = lessons(10)
    for message in (message for room in made for message in room.messages):
        message.labels = dict.fromkeys(["act", "annotation_target"], message.labels["talk_move"])
    tutorium.write_rooms(made, path)


def delidata(path):
    Path(path).mkdir()
    Path(path, "all.tsv").write_text(HEADER + group("g1"))


def talkmoves(path):
    Path(path).mkdir(parents=True)
    rows = [
        f"T,{text},{move}," if role == "tutor" else f"Ann,{text},,{move}" for role, text, move in SAYINGS * 3
    ]
    for lesson in range(8):
        lines = ["Speaker,Sentence,Teacher Tag,Student Tag", *rows[lesson:]]
        Path(path, f"lesson{lesson}.csv").write_text("\n".join(lines))


def mrbench(path):
    replies = '{"A": {"response": "Count again.", "annotation": {"Actionability": "Yes"}}, '
    replies += '"B": {"response": "It is wrong.", "annotation": {"Actionability": "No"}}}'
    dialogues = (
        f'{{"conversation_id": "{n}", "tutor_responses": {replies}, '
        f'"conversation_history": "Tutor: The question is: {n}+2?\\nStudent: {n}"}}'
        for n in range(10)
    )
    Path(path).write_text(f"[{','.join(dialogues)}]")


def text(content):
    return lambda path: Path(path).write_text(content)


BELONGINGS = {
    "comparing.md": {"referee": tutor, "starter-tutor": tiny_tutor},
    "dialogue-acts.md": {"delidata.jsonl": acts, "chattychef.jsonl": acts},
    "evaluating.md": {"my-tutor": tutor},
    "importing.md": {"delidata": delidata},
    "metrics.md": {"predictions.jsonl": rooms},
    "replies.md": {"mrbench_v3_dev.json": mrbench, "my-tutor": tutor},
    "reviewing.md": {"rooms.jsonl": rooms}
    | {f"{name}.reviews.jsonl": reviews for name in ("rooms", "first", "second")},
    "servers.md": {"my-tutor": tutor},
    "simulating.md": {"chats.jsonl": rooms},
    "talk-moves.md": {"talkmoves/train": talkmoves, "talkmoves/test": talkmoves},
    "topics.md": {"topics.txt": text("Should homework go?"), "class.csv": text("name\nAl\nBo\nCy\nDi\nEd\n")},
    "training.md": {"rooms.jsonl": rooms},
    "viewing.md": dict.fromkeys(["rooms.jsonl", "delidata.jsonl"], rooms) | {"runs/first": run},
}
