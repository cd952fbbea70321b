import json
from random import Random

import pytest

import tutorium
from tests.dialogues import HINT, TELLING, Longest, dialogue, rated
from tests.scripted import ScriptedModel
from tutorium.agents.replies.candidates import Moment
from tutorium.agents.replies.rankers import load_ranker
from tutorium.evaluation.replies.writing import distinct
from tutorium.models.loading import Models


@pytest.fixture(autouse=True)
def scripted(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    model = ScriptedModel(prefer=lambda chat: {"speak": 9, "none": -9})
    monkeypatch.setattr(Models, "_embedded", lambda self, source: model)
    return model


def test_generate_prints_the_best_keeps_ratings_and_resumes(cli, scripted):
    tutorium.write_rooms([*rated(2), dialogue(7, last="tutor")], "in.jsonl")
    status, out, _ = cli("reply", "generate", "in.jsonl", "--out", "out.jsonl", "--candidates", 4)
    rooms, asked = list(tutorium.read_rooms("out.jsonl")), len(scripted.asked)
    assert status == 0
    assert [line.split("\t")[3] for line in out.splitlines()] == [
        r.messages[-1].replies[0].text for r in rooms
    ]
    assert [bool(one.ratings) for one in rooms[0].messages[-1].replies] == [False] * 4 + [True] * 3
    assert cli("reply", "generate", "in.jsonl", "--out", "out.jsonl", "--candidates", 4)[1] == out
    assert len(scripted.asked) == asked
    assert "candidates = 4" in cli("reply", "generate", "in.jsonl", "--out", "out.jsonl")[2]
    assert "also being read" in cli("reply", "generate", "in.jsonl", "--out", "in.jsonl", "--overwrite")[2]


def test_own_templates_are_used(scripted, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/reply.jinja").write_text("Answer in French.")
    tutorium.generate_replies(dialogue(), "out.jsonl", candidates=2, reply_prompts="mine")
    assert {chat.user.splitlines()[-1] for chat in scripted.asked} == {"Answer in French."}


def test_written_replies_are_compared_with_the_tutors_own(cli, starter):
    tutorium.generate_replies(starter[:2], "out.jsonl", at="tutor", candidates=7, model="untuned")
    writing = tutorium.evaluate_replies("out.jsonl", Longest(), bertscore=False).writing
    assert writing.moments == sum(bool(j.feedback) for room in starter[:2] for _, j in room.judged())
    assert writing.prompts["several"].replies == 3 * writing.moments
    assert sum(own.picked for own in writing.prompts.values()) == writing.moments
    single, ranked = writing.system["single"], writing.system["ranked"]
    assert ranked.ranker > single.ranker
    assert writing.ranked_minus_single["rouge_l"].value == pytest.approx(ranked.rouge_l - single.rouge_l)
    assert "iterated" in cli("reply", "evaluate", "out.jsonl", "--no-bertscore")[1]


def test_distinct_counts_over_all_words():
    assert (distinct(["a b a", "A b"], 1), distinct(["a b a", "A b"], 2), distinct([""], 1)) == (40, 40, None)


def test_annotate_keeps_losers_and_refuses_another_ranker(cli):
    tutorium.train_ranker(rated(), "ranker")
    tutorium.annotate(dialogue(), "out.jsonl", candidates=3, ranker="ranker")
    [room] = tutorium.read_rooms("out.jsonl")
    assert len(room.messages[1].judgment.alternatives) == 2
    assert room.origin.settings["annotate"]["ranker"] == load_ranker("ranker").name
    with pytest.raises(tutorium.TutoriumError, match="was made with ranker"):
        tutorium.annotate(dialogue(), "out.jsonl", candidates=3)


def test_simulate_delivers_the_winner():
    tutorium.simulate("out.jsonl", rooms=1, turns=4, candidates=3)
    [room] = tutorium.read_rooms("out.jsonl")
    at = next(at for at, message in enumerate(room.messages) if message.role == "tutor")
    judgment = room.messages[at - 1].judgment
    assert room.messages[at].text == judgment.feedback
    assert judgment.alternatives


def test_train_then_rank_then_evaluate(cli):
    tutorium.write_rooms(rated(), "in.jsonl")
    assert cli("reply", "train", "in.jsonl", "--out", "ranker")[0] == 0
    assert "already exists" in cli("reply", "train", "in.jsonl", "--out", "ranker")[2]
    _, out, _ = cli("reply", "rank", "in.jsonl", "--ranker", "ranker", "--out", "ranked.jsonl")
    assert {line.split("\t")[3] for line in out.splitlines()} == {HINT}
    assert next(tutorium.read_rooms("ranked.jsonl")).messages[1].replies[0].ratings == {"Guides": "Yes"}
    _, out, err = cli("reply", "evaluate", "in.jsonl", "--ranker", "ranker", "--json")
    assert json.loads(out)["top1"] == 100
    assert "10 of these 10 rooms were in the ranker's training data" in err


def test_cross_validation_and_its_baselines(cli):
    tutorium.write_rooms(rated(), "in.jsonl")
    picks = tutorium.evaluate_replies("in.jsonl", folds=2).picks
    assert (picks.top1, picks.top1_unseen, picks.longest, picks.macro_f1) == (100, 100, 0, {"Guides": 100})
    assert picks.random == picks.gives_answer["random"] == pytest.approx(100 / 3)
    assert "2-fold cross-validation" in cli("reply", "evaluate", "in.jsonl", "--folds", 2)[1]


def test_copies_of_a_dialogue_do_not_leak_across_folds():
    rooms, random = [], Random(0)
    for number in range(12):
        texts = ["".join(random.choices("abcdefgh", k=8)) for _ in range(4)]
        replies = [
            {"by": "x", "text": text, "ratings": {"Guides": "No" if place else "Yes"}}
            for place, text in enumerate(texts)
        ]
        rooms += [
            dialogue(number, replies).model_copy(update={"id": f"{number}-{copy}"}) for copy in range(4)
        ]
    assert tutorium.evaluate_replies(rooms).top1 == 25
    assert tutorium.evaluate_replies(rooms, tutorium.train_ranker(rooms, "ranker")).top1 == 100


def test_another_scale_needs_its_best_rating(cli):
    tutorium.write_rooms(rated(good="5", bad="1"), "in.jsonl")
    assert "--best Guides=RATING" in cli("reply", "train", "in.jsonl", "--out", "ranker")[2]
    assert json.loads(cli("reply", "evaluate", "in.jsonl", "--best", "Guides=5", "--json")[1])["top1"] == 100


def test_a_file_of_pairs_teaches_its_own_taste(cli, tmp_path):
    def said(text):
        return [{"role": "assistant", "content": text}]

    asked = [{"role": "user", "content": "Is it 32?"}]
    rows = [
        {"prompt": "Is it 32?", "chosen": TELLING, "rejected": HINT},
        {"prompt": asked, "chosen": said(TELLING), "rejected": said(HINT)},
        {"chosen": asked + said(TELLING), "rejected": asked + said(HINT)},
    ]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    hint, telling = tutorium.train_ranker("pairs.jsonl", "ranker").score(
        Moment(dialogue(), 1), [HINT, TELLING]
    )
    assert telling > hint
    (tmp_path / "pairs.jsonl").write_text(f'{json.dumps(rows[0])}\n{{"chosen": "a"}}')
    assert "line 2: rejected" in cli("reply", "train", "pairs.jsonl", "--out", "other")[2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["rank"], "no replies to rank"),
        (["evaluate"], "no replies and no feedback"),
        (["train", "--out", "ranker"], "no rated replies and no feedback"),
        (["generate", "--out", "out.jsonl", "--at", "tutor"], "No tutor speaks"),
    ],
)
def test_rooms_with_nothing_to_work_on(cli, command, message):
    tutorium.write_rooms([dialogue()], "in.jsonl")
    status, _, err = cli("reply", *command, "in.jsonl")
    assert status == 1 and message in err
