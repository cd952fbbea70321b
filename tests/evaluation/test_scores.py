import json
import random
from itertools import islice

import numpy as np
import pytest
from rich.console import Console
from sklearn.metrics import brier_score_loss, confusion_matrix, f1_score

from tutorium import evaluate
from tutorium.codebook import default_codebook
from tutorium.datasets.rooms import read_rooms
from tutorium.errors import TutoriumError
from tutorium.evaluation.baselines import position_alone
from tutorium.evaluation.f1 import headline
from tutorium.evaluation.matching import match_rooms
from tutorium.evaluation.scores import score
from tutorium.evaluation.tables import comparison_tables, score_tables
from tutorium.room import Judgment, Message, Probabilities, Room


def room(pattern, id="r", cues=None):
    """A turn for each sign: `.` no issue, `i` an issue, `S` speaking about it, `?` no verdict."""
    messages = [
        Message(speaker="Ana", role="student", text=f"turn {turn}", cue=(cues or {}).get(turn))
        for turn in range(len(pattern))
    ]
    for message, sign in zip(messages, pattern, strict=True):
        if sign == "?":
            message.unjudged = "timeout"
        else:
            message.judgment = Judgment(stage=2, issue=None if sign == "." else "2.4", intervene=sign == "S")
    return Room(id=id, topic={"text": "Zoos"}, students=[{"name": "Ana"}], messages=messages)


@pytest.fixture(scope="module")
def reference():
    return list(islice(read_rooms("starter:train"), 12))


@pytest.fixture(scope="module")
def noisy(reference):
    draw, book = random.Random(0), default_codebook()
    rooms = [room.model_copy(deep=True) for room in reference]
    for _, judgment in (pair for room in rooms for pair in room.judged()):
        if draw.random() < 0.4:
            stage = draw.choice(book.stages)
            judgment.stage, judgment.issue = stage.id, draw.choice([None, draw.choice(stage.issues).id])
            judgment.intervene = bool(judgment.issue) and draw.random() < 0.5
        judgment.probabilities = Probabilities(intervene=draw.random())
    return rooms


def column(rooms, name):
    return [str(getattr(judgment, name)) for room in rooms for _, judgment in room.judged()]


def by_sklearn(reference, predicted):
    def f1(name, average):
        truth = column(reference, name)
        labels = sorted(set(truth) - {"None"})
        return 100 * f1_score(truth, column(predicted, name), labels=labels, average=average, zero_division=0)

    return f1("intervene", "macro"), f1("stage", "macro"), f1("issue", "weighted")


def test_figures_are_scikit_learns(reference, noisy):
    scores = json.loads(score(reference, noisy[::-1], bertscore=False).model_dump_json())
    expected = pytest.approx(by_sklearn(reference, noisy))
    assert [scores[step]["f1"] for step in ("intervention", "stage", "issue")] == expected
    assert headline(reference, noisy) == expected
    matrix = [[scores["stage"]["confusion"][was].get(said, 0) for said in "12345"] for was in "12345"]
    assert matrix == confusion_matrix(column(reference, "stage"), column(noisy, "stage")).tolist()
    stated = [judgment.probabilities.intervene for room in noisy for _, judgment in room.judged()]
    brier = brier_score_loss([said == "True" for said in column(reference, "intervene")], stated)
    assert scores["calibration"]["intervention"]["brier"] == pytest.approx(brier)


def test_intervals_are_those_of_rescoring_resampled_rooms(reference, noisy, monkeypatch):
    monkeypatch.setattr("tutorium.evaluation.resampling.RESAMPLES", 30)
    pairs = sorted(zip(reference, noisy, strict=True), key=lambda pair: pair[0].id)
    draws = np.random.default_rng(3).integers(len(pairs), size=(30, len(pairs)))
    plain = [by_sklearn(*zip(*(pairs[at] for at in draw), strict=True)) for draw in draws]
    scores = score(reference, noisy, bertscore=False, seed=3)
    found = [scores.intervention.interval, scores.stage.interval, scores.issue.interval]
    assert np.allclose(found, np.percentile(plain, [2.5, 97.5], axis=0).T)


def test_the_reference_scores_full_marks_against_itself(reference):
    scores = score(reference, reference, bertscore=False)
    assert scores.issue.interval == pytest.approx((100, 100))
    assert (scores.feedback.bleu.value, scores.feedback.rouge_l.value) == pytest.approx((100, 100))
    assert (scores.timing.ratio.value, scores.timing.false_alarms.value) == (1, 0)
    assert scores.calibration is scores.planted is scores.feedback.bertscore is None
    assert scores.reference.measures == "agreement with a model's labels"
    assert scores.baselines["never_speaking"].issue.f1 == 0
    assert scores.baselines["position"].stage.f1 > 2 * scores.baselines["never_speaking"].stage.f1


def test_unjudged_messages_are_counted_and_not_scored():
    scores = score(room("..SSS.i?"), room(".?S?S.i."))
    assert (scores.messages, scores.unjudged) == (5, {"timeout": 2})
    assert scores.intervention.f1 == scores.issue.f1 == scores.timing.precision.value == 100
    assert scores.intervention.interval is None


def test_onsets_match_once_and_within_two_messages():
    timing = score(room("..SSS.....S......S.."), room("...S.S......S.S.....")).timing
    assert (timing.started, timing.reference_started) == (4, 3)
    assert (timing.precision.value, timing.delay.value, timing.false_alarms.value) == (50, 1.5, 10)
    assert timing.recall.value == pytest.approx(200 / 3)
    assert score(room("S.S."), room(".S..")).timing.recall.value == 50


def test_planted_issues_need_no_reference_judgments():
    cued = room("?" * 24, cues={2: "2.4", 5: "2.4", 16: "2.4", 21: "3.1"})
    planted = score(cued, room(".....iS...S..........S..")).planted
    assert (planted.planted, planted.issues["2.4"].caught, planted.issues["3.1"].caught) == (3, 1, 0)
    assert (planted.spoke.value, planted.delay.value) == pytest.approx((200 / 3, 3))
    assert planted.false_alarms.value == pytest.approx(100 / 12)


def test_calibration_error_is_the_gap_between_stated_and_observed():
    predicted = room("....")
    for _, judgment in predicted.judged():
        judgment.probabilities = Probabilities(stage={"2": 1.0}, issue={"none": 0.9}, intervene=0.05)
    found = score(room("..iS"), predicted).calibration
    errors = {step: step_found.error for step, step_found in found.items()}
    assert errors == pytest.approx({"intervention": 20, "stage": 0, "issue": 40})


def test_feedback_is_scored_at_the_references_interventions():
    truth, said = room("S.S.S"), room("iS...")
    truth.messages[0].judgment.feedback = said.messages[0].judgment.feedback = "What speaks against it?"
    truth.messages[2].judgment.feedback = said.messages[1].judgment.feedback = "Who disagrees, and why?"
    feedback = score(truth, said, bertscore=False).feedback
    assert (feedback.count, feedback.missing, feedback.rouge_l.value) == (2, 1, 50)


def test_the_position_baseline_sees_neither_its_rooms_labels_nor_its_length():
    def guesses(pattern):
        rooms = [room(pattern, "own"), *(room("....SSS.....", str(n)) for n in range(3))]
        matches = position_alone(match_rooms(rooms, rooms, default_codebook()), default_codebook())
        return next(match.said[:, 0].tolist() for match in matches if match.room.id == "own")

    assert guesses("S" * 8) == guesses("." * 30)[:8] == [0, 0, 0, 0, 1, 1, 1, 0]


def test_each_source_has_its_own_figures_and_labeller():
    truths = [room("..S", "a"), room("..S", "b")]
    truths[0].origin.source, truths[0].origin.labels = "[bold]lab", "model-labelled"
    for _, judgment in truths[1].judged():
        judgment.by = "person:A"
    scores = score(truths, [room("..S", "a"), room(".?.", "b")])
    assert [figures.issue.f1 for figures in scores.sources.values()] == [100, 0]
    assert scores.sources["unknown"].reference.measures == "agreement with people's labels"
    console = Console(record=True, width=100)
    console.print(score_tables(scores, details=True), comparison_tables({"before": scores, "after": scores}))
    text = console.export_text()
    assert all(part in text for part in ("F1 on [bold]lab", "never speaking", "after left 1 unjudged"))


def changed(**update):
    other = room("..S")
    other.messages[1] = other.messages[1].model_copy(update=update)
    return other


@pytest.mark.parametrize(
    ("truth", "said", "error"),
    [
        (room("..S"), room("..S", "other"), "lack 1 of the 1 reference rooms, first 'r'"),
        (room("..S"), [room("..S")] * 2, "twice in the predictions"),
        (room("..S"), room(".."), "3 student messages in the reference and 2"),
        (room("..S"), changed(text="else"), "student message 2: the predictions have another text"),
        (room("..S"), changed(judgment=Judgment(stage=9, issue=None, intervene=False)), "no stage 9"),
        (room("???"), room("..S"), "no judgments to score against"),
        (room("..S"), room("???"), "predictions hold no judgments"),
    ],
)
def test_rooms_that_do_not_match_are_refused(truth, said, error):
    with pytest.raises(TutoriumError, match=error):
        score(truth, said)


def test_cues_alone_are_enough_to_evaluate_against(starter):
    cued = starter[0].model_copy(deep=True)
    at, judgment = next((at, judgment) for at, judgment in starter[0].judged() if judgment.issue)
    for message in cued.messages:
        message.judgment = None
    cued.messages[at].cue = judgment.issue
    assert evaluate(cued, starter[0], labels_only=True).planted.caught.value == 100
