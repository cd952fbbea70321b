import asyncio
from dataclasses import replace
from math import log

import pytest

from tests.scripted import ScriptedModel, agents
from tutorium.models.model import Stream, Text


def judge(room, model, **options):
    return asyncio.run(agents(model, **options)[2].judge(room, 10, Stream()))


def believing(none, speak):
    """Exploration; groupthink unless there is no issue; and if so, speak with this probability."""
    shares = {"none": none, "conformity": 1 - none, "speak": speak, "wait": 1 - speak}
    return lambda chat: {"exploration": 9, "biased": 9} | {word: 50 + log(p) for word, p in shares.items()}


@pytest.mark.parametrize("protocol", ["direct", "stepwise"])
@pytest.mark.parametrize(
    ("none", "speak", "threshold", "issue", "speaks"),
    [
        (0.2, 0.9, 0.5, "2.4", True),
        (0.2, 0.6, 0.5, "2.4", False),
        (0.6, 0.9, 0.5, None, False),
        (0.6, 0.9, 0.3, "2.4", True),
    ],
)
def test_it_speaks_when_issue_times_speak_passes_the_threshold(
    starter, protocol, none, speak, threshold, issue, speaks
):
    judgment = judge(
        starter[0], ScriptedModel(believing(none, speak)), threshold=threshold, protocol=protocol
    )
    assert (judgment.stage, judgment.issue, judgment.intervene) == (2, issue, speaks)
    assert bool(judgment.why) == bool(judgment.feedback) == (judgment.trigger == "uncritical") == speaks
    assert sum(judgment.probabilities.issue.values()) == pytest.approx(1)
    if issue:
        assert judgment.probabilities.intervene == pytest.approx((1 - none) * speak)


def test_stepwise_puts_a_reason_before_each_choice(starter):
    model = ScriptedModel(believing(0.1, 0.1), lambda chat, sampling: "Because.")
    assert list(judge(starter[0], model, protocol="stepwise").reasons) == ["stage", "issue", "action"]
    assert model.asked[-1].answer == (
        "Reason for the stage: Because.\nStage: exploration\nReason for the issue: Because.\nIssue: conformity\n"
        "Reason for the action: Because.\nAction:"
    )


def test_stepwise_gives_its_reason_for_the_issue_as_why(starter):
    model = ScriptedModel(believing(0.1, 0.9), lambda chat, sampling: f"Line {len(model.asked)}.")
    judgment = judge(starter[0], model, protocol="stepwise")
    assert judgment.feedback and judgment.why == judgment.reasons["issue"] == "Line 3."


def test_without_probabilities_the_chosen_label_stands(starter):
    class Hosted(ScriptedModel):
        async def choose(self, *request):
            return [replace(choice, probabilities=None) for choice in await super().choose(*request)]

    judgment = judge(starter[0], Hosted(believing(0.1, 0.6)), threshold=0.99)
    assert (judgment.issue, judgment.intervene, judgment.probabilities) == ("2.4", True, None)


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (Text("What about the", "length"), "cut off"),
        ("Have you tried 8/15?", "gives the answer"),
        ("@Zelda, what do you think?", "addresses someone absent"),
        ("Could you put the facts you have into the chat, and say what's still missing?", "repeat"),
    ],
)
def test_unfit_feedback_is_redrafted_and_then_withheld_with_its_cause(starter, bad, fault):
    starter[0].topic.answer = "8/15"

    def tutor(*drafts):
        queue = ["They gave in.", *drafts]
        return ScriptedModel(believing(0.1, 0.9), lambda chat, sampling: queue.pop(0))

    assert judge(starter[0], tutor(bad, "What speaks against it?")).feedback == "What speaks against it?"
    judgment = judge(starter[0], tutor(bad, bad), drafts=2)
    assert (judgment.intervene, judgment.feedback) == (True, None)
    assert judgment.withheld == f"no fit feedback: {fault}, {fault}"
