import asyncio
from dataclasses import replace

import pytest

from tests.dialogues import Longest, dialogue
from tests.scripted import ScriptedModel, chatter
from tutorium.agents.replies.ensemble import Ensemble
from tutorium.agents.settings import AgentSettings
from tutorium.agents.tutor import Tutor
from tutorium.datasets.pairs import pairs
from tutorium.errors import TutoriumError
from tutorium.models.model import GenerationError, Stream, Text
from tutorium.prompts.prompts import Prompts
from tutorium.room import Judgment

SPEAK = Judgment(stage=2, issue="2.4", intervene=True)


def tutor(size=9, say=chatter, tuned=False, **settings):
    ensemble = Ensemble(Longest(), size, tuned)
    return Tutor(ScriptedModel(say=say), Prompts(), AgentSettings(**settings), 0.5, "t", ensemble=ensemble)


def candidates(tutor, room, issue=None):
    return asyncio.run(tutor.candidates(room, len(room.messages) - 1, issue, Stream()))


def advice(tutor, room):
    return asyncio.run(tutor.advise(room, 1, SPEAK, Stream()))


def test_every_prompt_writes_for_a_reply_and_the_best_comes_first():
    found = candidates(tutor(), dialogue())
    ways = ["fixed", "generated", "hint", "iterated", "plain", *["several"] * 3, "transition"]
    assert sorted(one.prompt for one in found) == ways
    assert [one.score for one in found] == sorted((len(one.text) for one in found), reverse=True)


@pytest.mark.parametrize("size", [2, 3, 4, 6, 20])
def test_as_many_are_written_as_asked_for(size):
    assert len(candidates(tutor(size), dialogue())) == size


def test_a_continuation_has_its_own_prompts():
    asked = tutor()
    assert "iterated" not in {one.prompt for one in candidates(asked, dialogue(last="tutor"))}
    assert all("the last message is your own" in chat.user for chat in asked.model.asked)


def test_group_candidates_share_the_prefix_of_the_verdict():
    asked, room = tutor(), dialogue(answer="secret")
    candidates(asked, room, "2.4")
    verdict = asked.prompts.verdict(room, 1)
    transcript = verdict.user[: verdict.user.index("for that\n")]
    assert all(
        chat.system == verdict.system and chat.user.startswith(transcript) for chat in asked.model.asked
    )
    assert not any("secret" in chat.user for chat in asked.model.asked)


def test_examples_come_from_the_model_and_from_the_scores():
    asked = tutor(7)
    fit = [one.text for one in candidates(asked, dialogue()) if one.prompt != "iterated"]
    assert f'good example: "{fit[0]}"\nA bad example: "{fit[-1]}"' in asked.model.asked[-1].user
    [good] = [chat.answer.split("\n")[0] for chat in asked.model.asked if chat.answer.endswith("Chatbot:")]
    assert any(f'good example: "{good.removeprefix("Teacher: ")}"' in chat.user for chat in asked.model.asked)
    assert any(chat.answer.count("\n") == 2 and chat.answer.endswith("3.") for chat in asked.model.asked)


def test_a_tuned_tutor_is_sampled_on_its_own_prompt_even_if_greedy():
    samplings = []
    asked = tutor(4, lambda chat, how: samplings.append(how) or chatter(chat, how), True, tutor_temperature=0)
    judgment = advice(asked, dialogue())
    assert set(asked.model.asked[1:]) == {asked.prompts.feedback(dialogue(), 1, "2.4", judgment.why)}
    assert [how.temperature > 0 for how in samplings[1:]] == [False, True, True, True]


def test_a_tuned_tutor_finds_the_issue_itself():
    asked = tutor(2, tuned=True)
    assert len(candidates(asked, dialogue())) == 2
    assert "the issue is" in asked.model.asked[-1].user


def test_the_single_candidate_is_what_one_draft_would_be():
    [single] = [one for one in candidates(tutor(), dialogue(), "2.4") if one.single]
    alone = advice(replace(tutor(), ensemble=None), dialogue())
    assert (single.text, alone.alternatives) == (alone.feedback, [])


def test_losers_become_rejected_answers():
    room = dialogue()
    judgment = room.messages[1].judgment = advice(tutor(4), room)
    assert [old.kind for old in judgment.alternatives] == ["candidate"] * 3
    assert all(old.score <= len(judgment.feedback) for old in judgment.alternatives)
    rejected = [pair.rejected.answer for pair in pairs(room, Prompts()) if pair.step == "feedback"]
    assert [text.partition("Feedback: ")[2] for text in rejected] == [
        old.feedback for old in judgment.alternatives
    ]


def test_unfit_candidates_never_win_or_stay():
    said = iter(
        ["A reason.", "Why?", "Why?", "It is clearly and surely 42.", Text("A long one that was", "length")]
    )
    judgment = advice(tutor(4, lambda *_: next(said), tuned=True), dialogue(answer="42"))
    assert (judgment.feedback, judgment.alternatives) == ("Why?", [])


def test_a_copy_of_the_example_is_filtered_out():
    def copy(chat, sampling):
        return chat.user.split('"')[1] if "example" in chat.user else chatter(chat, sampling)

    faults = {one.prompt: one.fault for one in candidates(tutor(2, copy), dialogue())}
    assert faults == {"plain": None, "fixed": "recites its prompt"}


def test_with_no_fit_candidate_the_feedback_is_withheld():
    judgment = advice(tutor(say=lambda *_: "Repeat after me."), dialogue())
    assert (judgment.feedback, judgment.withheld) == (None, "no fit feedback: not for a text chat")


def test_a_failed_request_is_one_error():
    def fail(chat, sampling):
        raise GenerationError("down")

    with pytest.raises(GenerationError, match="down"):
        candidates(tutor(say=fail), dialogue())


def test_the_record_names_the_ranker_only_when_there_is_one():
    assert tutor().record()["ranker"] == "longest"
    assert "ranker" not in replace(tutor(), ensemble=None).record()
    with pytest.raises(TutoriumError, match="--candidates"):
        AgentSettings.of(ranker="shipped")
